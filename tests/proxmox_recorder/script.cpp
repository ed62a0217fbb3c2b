#include "tests/proxmox_recorder/script.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::recorder {
namespace {

void add_word(Line& line, const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  if (!line.path.empty()) {
    line.parameters.push_back(word);
  } else if (!line.method.empty()) {
    line.path = word;
  } else if (is_one_of(word, {"GET", "POST", "PUT", "DELETE"})) {
    line.method = word;
  } else if (is_one_of(name, {"as", "file", "nowait", "only", "rows", "shape", "until"})) {
    line.options[name] = word == name ? "" : word.substr(name.size() + 1);
  } else {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("line {} of the scenario has the unknown option {}", line.number, name));
  }
}

}  // namespace

std::string Line::option(const std::string& name) const {
  return options.contains(name) ? options.at(name) : "";
}

std::string Line::call() const {
  std::vector<std::string> words;
  for (const char* name : {"as", "file"}) {
    if (options.contains(name)) words.push_back(fmt::format("{}={}", name, option(name)));
  }
  words.insert(words.end(), {method, path});
  words.insert(words.end(), parameters.begin(), parameters.end());
  return join(words, " ");
}

std::vector<Line> parse_script(const std::string& text) {
  std::vector<Line> lines;
  int number = 0;
  for (const std::string& written : split(text, '\n')) {
    ++number;
    if (trim(written).empty() || written.starts_with('#')) continue;
    // An indented line goes on from the one before.
    if (!written.starts_with(' ') || lines.empty()) lines.push_back({number});
    for (const std::string& word : split(written, ' ')) {
      if (!word.empty()) add_word(lines.back(), word);
    }
  }
  for (const Line& line : lines) {
    if (!line.path.starts_with('/')) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("line {} of the scenario lacks a method and a path", line.number));
    }
  }
  return lines;
}

}  // namespace slipway::recorder
