#include "nodeconfig/talos/known_keys.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/model/talos_keys.hpp"
#include "nodeconfig/talos/config_schema.hpp"

namespace slipway::nodeconfig {
namespace {

using fleet::KeysAtPath;
using fleet::talos_keys;

class KeyCheck {
 public:
  KeyCheck(const Version& talos, const fleet::Patch& patch) : talos_(talos), patch_(patch) {}

  void check_kind(const Value& document) const {
    const std::string& kind = document["kind"].text();
    const KeysAtPath& kinds = talos_keys().kinds;
    // Deleting what only another minor has leaves the config as the patch wants it.
    if (kind.empty() || has(kinds, kind) || (document.contains("$patch") && kinds.contains(kind)))
      return;
    refuse(document["kind"].mark(), "document kind " + kind, advice(kinds, kind));
  }

  void check(const Value& value, const SchemaPath& path, const std::string& shown) const {
    for (const Value& item : value.items()) check(item, path + "[]", shown + "[]");
    const auto known = talos_keys().keys.find(path);
    if (talos_keys().has(path, fleet::any_content)) return;
    const bool takes_any =
        known == talos_keys().keys.end() || known->second.contains(fleet::any_key);
    for (const auto& [key, child, mark] : value.entries()) {
      if (key == "$patch") continue;
      if (!takes_any && !has(known->second, key))
        refuse(mark.line > 0 ? mark : child.mark(), "setting " + child_path(shown, key),
               advice(known->second, key));
      check(child, talos_keys().path_under(path, key), child_path(shown, key));
    }
  }

 private:
  /// A release that is newer than the table's may have been given a key of a later minor.
  [[nodiscard]] bool has(const KeysAtPath& keys, const std::string& key) const {
    const auto found = keys.find(key);
    return found != keys.end() && talos_.minor <= found->second.last &&
           (talos_.minor >= found->second.first || talos_ > talos_keys().releases.at(talos_.minor));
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
