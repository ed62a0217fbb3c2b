#include "fleet/load/context.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace slipway::fleet {

Path Loading::path(const std::string& written, Mark mark) const {
  const std::string home = variable({"HOME"});
  const bool from_home = written.starts_with("~/") && !home.empty();
  return {written, from_home ? join_path(home, written.substr(2)) : join_path(directory, written),
          mark};
}

std::optional<std::string> Loading::read(const Path& file) const {
  named.all.push_back(file);
  try {
    if (auto text = read_text_file_if_present(file.resolved, max_file_bytes)) return text;
    problems.add(file.mark, fmt::format("there is no file {}", file.resolved),
                 "a path is relative to the fleet file");
  } catch (const InputError& error) {
    problems.add(error.diagnostics().front());
  } catch (const Error& error) {
    problems.add(file.mark, error.what(), "check that this is the right file, and readable");
  }
  return std::nullopt;
}

std::optional<std::vector<Value>> Loading::read_yaml(const Path& file) const {
  const auto text = read(file);
  if (!text) return std::nullopt;
  try {
    return parse_yaml_documents(*text, yaml_options(file.resolved));
  } catch (const InputError& error) {
    for (const Diagnostic& d : error.diagnostics()) problems.add(without_quoted_text(d));
  }
  return std::nullopt;
}

std::string Loading::variable(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    const auto found = environment.find(name);
    if (found != environment.end() && !trim(found->second).empty()) {
      return std::string(trim(found->second));
    }
  }
  return {};
}

YamlOptions yaml_options(const std::string& file) {
  return {.file = file,
          .max_bytes = max_file_bytes,
          .max_depth = max_file_depth,
          .max_values = max_file_values};
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices,
                    const std::string& otherwise) {
  const auto match = closest_match(word, choices);
  return match ? fmt::format("did you mean \"{}\"?", *match) : otherwise;
}

Diagnostic without_quoted_text(Diagnostic diagnostic) {
  if (diagnostic.problem.starts_with("no anchor named")) {
    diagnostic.problem = "this alias names no anchor that ends before it";
    diagnostic.hint = "define the anchor above, or quote the text if it is no alias";
  } else if (diagnostic.problem.starts_with("the tag")) {
    diagnostic.problem = "this tag is not supported";
  }
  return diagnostic;
}

}  // namespace slipway::fleet
