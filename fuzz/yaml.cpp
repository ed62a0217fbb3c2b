// The tree under every file and reply: its YAML and JSON readers and writers.

#include "base/yaml.hpp"

#include "base/json.hpp"
#include "fuzz/targets.hpp"

namespace slipway::fuzz {
namespace {

void check_tree(const Value& tree) {
  const std::string text = to_yaml(tree);
  const Value again = parse_yaml(text, {.max_depth = 300});
  require(again == tree, "written YAML reads back equal");
  require(to_yaml(again) == text, "YAML is written the same the second time");
  const std::string json = to_json(tree);
  require(to_json(parse_json(json)) == json, "written JSON reads back equal");
  require(parse_json(to_pretty_json(tree)) == parse_json(json), "indenting changes no JSON");
}

/// Any bytes, as a key and as a value, reach either kind of reader as that text.
void check_as_text(std::string_view input) {
  const std::string text = parse_json(to_json(input)).text();  // Now valid UTF-8.
  const Value tree = Value::map({{text, Value::list({text, Value::map({{text, text}})})}});
  for (const bool as_kubernetes : {false, true}) {
    require(parse_yaml(to_yaml(tree), {.as_kubernetes = as_kubernetes}) == tree, "text stays text");
  }
}

}  // namespace

bool yaml(std::string_view input) {
  check_as_text(input);
  std::vector<Value> trees;
  try {
    trees = parse_yaml_documents(input, {.max_values = 10'000});
  } catch (const InputError& error) {
    require_readable(error);
    require(error.diagnostics().front().mark.line > 0, "a mistake has a place");
  }
  try {
    trees.push_back(parse_json(input));
  } catch (const Error& error) {
    require_readable(error);
  }
  for (const Value& tree : trees) check_tree(tree);
  return !trees.empty();
}

}  // namespace slipway::fuzz
