#include "fleet/load/dotenv.hpp"

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "fuzz/targets.hpp"

namespace slipway::fuzz {
namespace {

std::string assignment(const std::string& name, const std::string& value) {
  std::string text = replace_all(value, "\\", "\\\\");
  text = replace_all(replace_all(text, "\"", "\\\""), "\r", "\\r");
  return name + "=\"" + text + "\"\n";
}

}  // namespace

bool dotenv(std::string_view input) {
  if (input.find('\0') == std::string_view::npos) {
    const std::string value(input);
    require(fleet::parse_dotenv(assignment("A", value)) == Environment{{"A", value}},
            "any text can be quoted");
  }
  Environment variables;
  try {
    variables = fleet::parse_dotenv(input);
  } catch (const InputError& error) {
    require_readable(error);
    for (const Diagnostic& diagnostic : error.diagnostics()) {
      require(diagnostic.mark.line > 0 && diagnostic.mark.column > 0, "a mistake has a place");
      require(diagnostic.source_line.empty(), "no line of .env is shown");
    }
    return false;
  }
  std::string text;
  for (const auto& [name, value] : variables) text += assignment(name, value);
  require(fleet::parse_dotenv(text) == variables, "written variables read back equal");
  return true;
}

}  // namespace slipway::fuzz
