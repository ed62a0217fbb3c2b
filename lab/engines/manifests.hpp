#pragma once

// What both engines do with manifests.

#include <map>
#include <string>
#include <vector>

#include "lab/inside/pass.hpp"

namespace slipway::lab::engines {

using inside::Pass;
using inside::View;
using kube::annotation_of;
using kube::name_of;
using kube::namespace_of;
using kube::Ref;

std::string group_of(const std::string& api_version);
/// `group/Kind:namespace/name`, which is the same for each version of a kind.
std::string identity_of(const Ref& ref);
bool is_crd(const Value& object);
/// Whether the object is a Helm hook of that event, or with none of any.
bool is_hook(const Value& object, const std::string& event = {});

/// Gives a namespaced object without a namespace that one, and takes a cluster-wide one's away.
void place(View& cluster, Value& object, const std::string& ns);
/// A stable sort. The library's own calls a function that is deprecated.
template <typename Item, typename Key>
void sort_by(std::vector<Item>& items, Key key) {
  std::multimap<std::invoke_result_t<Key, const Item&>, Item> sorted;
  for (Item& item : items) {
    const auto rank = key(item);
    sorted.emplace(rank, std::move(item));
  }
  items.clear();
  for (auto& [rank, item] : sorted) items.push_back(std::move(item));
}
/// What others need comes first: namespaces, accounts, CRDs and so on.
void sort_for_apply(std::vector<Value>& objects);
/// Whether one of the objects is the CRD of that kind.
bool defines_kind(const std::vector<Value>& objects, const Ref& ref);

/// With no `./` or slashes at its ends; "" for the root.
std::string tidy_path(const std::string& path);
/// `name` inside a tidy folder.
std::string within(const std::string& folder, const std::string& name);
bool has_folder(const git::Tree& tree, const std::string& folder);
bool has_kustomization(const git::Tree& tree, const std::string& folder);
/// The objects in the folder's YAML and JSON files. Throws Error for a file that holds anything
/// else.
std::vector<Value> read_folder(const git::Tree& tree, const std::string& folder, bool recurse);
/// Runs the objects through Kustomize with those further keys, such as `patches`.
std::vector<Value> kustomized(const std::vector<Value>& objects, Value settings);

}  // namespace slipway::lab::engines
