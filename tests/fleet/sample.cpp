#include "tests/fleet/sample.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "secrets/stores.hpp"

namespace slipway::fleet::sample {

std::string file(const std::string& lines) {
  std::string top;
  std::string first;
  std::string others;
  for (const std::string& line : split(lines, '\n')) {
    if (line.starts_with('/')) {
      top += line.substr(1) + "\n";
    } else if (line.starts_with('+')) {
      others += "  " + line.substr(1) + "\n";
    } else {
      first += "    " + line + "\n";
    }
  }
  const auto add = [](std::string& text, const std::string& key, const std::string& value) {
    if (!contains("\n" + replace_all(text, "^", ""), "\n" + key + ":")) {
      text += key + ": " + value + "\n";
    }
  };
  add(top, "version", "1");
  add(top, "name", "site");
  add(top, "proxmox", "{storage: local-lvm}");
  add(first, "    network", "{subnet: 10.0.0.0/24}");
  add(first, "    controlPlane", "{count: 1}");
  return top + "clusters:\n  a:\n" + first + others;
}

Fleet load(const std::string& lines, const LoadOptions& options) {
  return load_text(secrets::fleet_schema(), file(lines), options);
}

Cluster cluster(const std::string& lines, const LoadOptions& options) {
  return sample::load(lines, options).clusters.front();
}

std::vector<Diagnostic> errors_in(const std::string& text, const LoadOptions& options,
                                  const std::string& path) {
  try {
    load_text(secrets::fleet_schema(), text, options, path);
  } catch (const InputError& error) {
    return error.diagnostics();
  }
  return {};
}

void expect_refused(const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    std::string text = file(mistake.lines);
    const std::size_t caret = text.find('^');
    ASSERT_NE(caret, std::string::npos) << mistake.lines;
    text.erase(caret, 1);
    const std::string before = text.substr(0, caret);
    const auto line = static_cast<int>(std::ranges::count(before, '\n')) + 1;
    const auto column = static_cast<int>(caret - (before.rfind('\n') + 1)) + 1;

    const std::vector<Diagnostic> errors = errors_in(text);
    std::string all;
    for (const Diagnostic& error : errors) all += render(error);
    EXPECT_TRUE(errors.size() == 1 && contains(errors[0].problem, mistake.problem) &&
                contains(errors[0].hint, mistake.hint) && !errors[0].hint.empty() &&
                errors[0].mark.line == line && errors[0].mark.column == column)
        << mistake.lines << "\nwanted at " << line << ":" << column << ": " << mistake.problem
        << " (" << mistake.hint << ")\ngot:\n"
        << all;
  }
}

std::vector<std::string> texts(const IpRanges& ranges) {
  std::vector<std::string> all;
  all.reserve(ranges.size());
  for (const IpRange& range : ranges) all.push_back(range.str());
  return all;
}

}  // namespace slipway::fleet::sample
