#include "nodeconfig/talos/merging.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::nodeconfig {
namespace {

/// A kubeconfig's lists, and the key under which an item of each has its content.
constexpr std::array<std::pair<const char*, const char*>, 3> kubeconfig_lists = {
    {{"clusters", "cluster"}, {"users", "user"}, {"contexts", "context"}}};

[[noreturn]] void refuse_to_overwrite(const std::string& path, const std::string& what,
                                      const std::string& name) {
  throw Error(fmt::format("{} already has the {} \"{}\", for another cluster", path, what, name),
              "rename or remove that entry, or use -o FILE");
}

bool is_same_ca(const Value& one, const Value& other) {
  return trim(base64_decode(one.text()).value_or("")) ==
         trim(base64_decode(other.text()).value_or(""));
}

const Value& item_named(const Value& list, const Value& name) {
  const auto found =
      std::ranges::find(list.items(), name, [](const Value& it) { return it["name"]; });
  return list[static_cast<std::size_t>(found - list.items().begin())];
}

/// What a file has under the names that were minted.
class Namesakes {
 public:
  Namesakes(const Value& file, const Value& minted) : file_(file), minted_(minted) {}

  [[nodiscard]] const Value& in(const std::string& list) const {
    return item_named(file_[list], minted_[list][0]["name"]);
  }

  /// The entries of the clusters for which the namesake in that list is used.
  [[nodiscard]] std::vector<Value> clusters_of(const std::string& list) const {
    std::vector<Value> clusters;
    for (const Value& context : file_["contexts"].items()) {
      const bool is_it = list == "contexts"
                             ? context["name"] == in(list)["name"]
                             : list == "users" && context["context"]["user"] == in(list)["name"];
      if (is_it) clusters.push_back(item_named(file_["clusters"], context["context"]["cluster"]));
    }
    if (clusters.empty()) clusters.push_back(in("clusters"));
    return clusters;
  }

  [[nodiscard]] bool is_ours(const Value& cluster) const {
    constexpr const char* ca = "certificate-authority-data";
    return is_same_ca(cluster["cluster"][ca], minted_["clusters"][0]["cluster"][ca]);
  }

  [[nodiscard]] bool is_another_clusters(const std::string& list) const {
    return !in(list).is_null() &&
           !std::ranges::all_of(clusters_of(list), [&](const Value& it) { return is_ours(it); });
  }

  [[nodiscard]] bool is_for_our_address(const std::string& list) const {
    return std::ranges::all_of(clusters_of(list), [&](const Value& it) {
      return it["cluster"]["server"] == minted_["clusters"][0]["cluster"]["server"];
    });
  }

 private:
  const Value& file_;
  const Value& minted_;
};

std::string spare_name(const std::string& name, const std::function<bool(const Value&)>& is_taken) {
  for (int number = 1;; ++number) {
    std::string spare = fmt::format("{}-old-{}", name, number);
    if (!is_taken(spare)) return spare;
  }
}

void move_aside(Value& file, const std::string& list, const std::string& key, const Value& name) {
  const std::string spare = spare_name(
      name.text(), [&](const Value& it) { return !item_named(file[list], it).is_null(); });
  for (Value& item : file.at(list).edit_items()) {
    if (item["name"] == name) item.set("name", spare);
  }
  for (Value& context : file.at("contexts").edit_items()) {
    if (context["context"][key] == name) context.at("context").set(key, spare);
  }
}

}  // namespace

void merge_kubeconfig(Value& into, const Value& minted, const std::string& path) {
  const Value before = into;
  const Namesakes namesakes(before, minted);
  for (const auto& [key, value, mark] : minted.entries()) {
    if (!value.is_list()) into.set(key, value);
  }
  for (const auto& [list, key] : kubeconfig_lists) {
    if (!namesakes.is_another_clusters(list)) continue;
    const Value& name = minted[list][0]["name"];
    if (!namesakes.is_for_our_address(list)) refuse_to_overwrite(path, key, name.text());
    move_aside(into, list, key, name);
  }
  for (const auto& [list, key] : kubeconfig_lists) {
    const Value& ours = minted[list][0];
    std::vector<Value>& items = into.at(list).edit_items();
    const auto same =
        std::ranges::find(items, ours["name"], [](const Value& it) { return it["name"]; });
    // An entry keeps the tunnel or the namespace that its user chose.
    if (same == items.end()) {
      items.push_back(ours);
    } else if (key == std::string_view("user")) {
      *same = ours;
    }
  }
}

void check_hides_nothing(const Value& later, const Value& minted, const std::string& path) {
  const Namesakes namesakes(later, minted);
  for (const auto& [list, key] : kubeconfig_lists) {
    if (namesakes.is_another_clusters(list))
      refuse_to_overwrite(path, key, minted[list][0]["name"].text());
  }
}

void merge_talosconfig(Value& into, const Value& minted, const std::string& path) {
  const std::string& name = minted["context"].text();
  const Value& ours = minted["contexts"][name];
  const Value theirs = into["contexts"][name];
  if (!theirs.is_null() && !is_same_ca(theirs["ca"], ours["ca"])) {
    const auto is_ours = [&](const Value& endpoint) {
      return is_one_of(endpoint.text(), ours["endpoints"].to_strings());
    };
    if (std::ranges::none_of(theirs["endpoints"].items(), is_ours))
      refuse_to_overwrite(path, "context", name);
    const std::string spare =
        spare_name(name, [&](const Value& it) { return into["contexts"].contains(it.text()); });
    into.at("contexts").set(spare, theirs);
  }
  into.set("context", name).at("contexts").set(name, ours);
}

}  // namespace slipway::nodeconfig
