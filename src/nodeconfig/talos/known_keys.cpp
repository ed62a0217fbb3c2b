#include "nodeconfig/talos/known_keys.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/config_schema.hpp"
#include "nodeconfig/talos/moved_settings.hpp"

namespace slipway::nodeconfig {
namespace {

constexpr const char* main_kind = "v1alpha1";

struct Minors {
  int first = 0;
  int last = 0;
};
using KeysAtPath = std::map<std::string, Minors>;

struct KeyTable {
  std::map<SchemaPath, KeysAtPath> keys;
  /// By minor, the release that the keys are of.
  std::map<int, Version> releases;
  KeysAtPath kinds;
};

KeyTable read_key_table() {
  const std::pair<const char*, const char*> files[] = {
#include "talos_keys.inc"
  };
  KeyTable table;
  for (const std::string& line : split(files[0].second, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    if (const auto release = Version::parse(line)) {
      table.releases[release->minor] = *release;
      continue;
    }
    const std::vector<std::string> words = split(line, ' ');
    const Minors minors{std::stoi(words.at(1)), std::stoi(words.at(2))};
    for (std::size_t index = 3; index < words.size(); ++index) {
      table.keys[words[0] == main_kind ? "" : words[0]][words[index]] = minors;
      if (words[index] == "apiVersion") table.kinds[words[0]] = minors;
    }
  }
  return table;
}

const KeyTable& key_table() {
  static const KeyTable table = read_key_table();
  return table;
}

class KeyCheck {
 public:
  KeyCheck(const Version& talos, const fleet::Patch& patch) : talos_(talos), patch_(patch) {}

  void check_kind(const Value& document) const {
    const std::string& kind = document["kind"].text();
    const KeysAtPath& kinds = key_table().kinds;
    // Deleting what only another minor has leaves the config as the patch wants it.
    if (kind.empty() || has(kinds, kind) || (document.contains("$patch") && kinds.contains(kind)))
      return;
    refuse(document["kind"].mark(), "document kind " + kind,
           older_form_of(kind).value_or(advice(kinds, kind)));
  }

  void check(const Value& value, const SchemaPath& path, const std::string& shown) const {
    for (const Value& item : value.items()) check(item, path + "[]", shown + "[]");
    const auto known = key_table().keys.find(path);
    const bool takes_any = known == key_table().keys.end();
    for (const auto& [key, child, mark] : value.entries()) {
      if (key == "$patch") continue;
      if (!takes_any && !has(known->second, key))
        refuse(mark.line > 0 ? mark : child.mark(), "setting " + child_path(shown, key),
               advice(known->second, key));
      check(child, child_path(path, takes_any ? "*" : key), child_path(shown, key));
    }
  }

 private:
  /// A release that is newer than the table's may have been given a key of a later minor.
  [[nodiscard]] bool has(const KeysAtPath& keys, const std::string& key) const {
    const auto found = keys.find(key);
    return found != keys.end() && talos_.minor <= found->second.last &&
           (talos_.minor >= found->second.first || talos_ > key_table().releases.at(talos_.minor));
  }

  [[nodiscard]] std::string advice(const KeysAtPath& keys, const std::string& key) const {
    if (const auto found = keys.find(key); found != keys.end()) {
      const auto [first, last] = found->second;
      return talos_.minor < first ? fmt::format("it needs Talos 1.{}", first)
                                  : fmt::format("Talos 1.{} was the last to have it", last);
    }
    std::vector<std::string> known;
    for (const auto& each : keys) {
      if (has(keys, each.first)) known.push_back(each.first);
    }
    const auto match = closest_match(key, known);
    return match ? fmt::format("did you mean \"{}\"?", *match) : "it has " + join(known, ", ");
  }

  [[noreturn]] void refuse(Mark mark, const std::string& what, std::string hint) const {
    refuse_patch(patch_, mark, printable(fmt::format("Talos {} has no {}", talos_.str(), what)),
                 std::move(hint));
  }

  const Version& talos_;
  const fleet::Patch& patch_;
};

}  // namespace

void check_keys(const Value& document, const Version& talos, const fleet::Patch& patch) {
  const KeyCheck check(talos, patch);
  check.check_kind(document);
  const std::string& kind = document["kind"].text();
  if (kind.empty() || !document.contains("$patch")) check.check(document, kind, kind);
}

}  // namespace slipway::nodeconfig
