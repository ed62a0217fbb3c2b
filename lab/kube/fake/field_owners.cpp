#include "lab/kube/fake/field_owners.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/kube/fake/refusal.hpp"

namespace slipway::lab::kube::fake {
namespace {

/// Steps are `f:<key>` into a map and `k:{"name":"<name>"}` into a list.
using Path = std::vector<std::string>;
using Leaves = std::map<Path, const Value*>;

struct Manager {
  std::string name;
  std::string operation;
  auto operator<=>(const Manager&) const = default;
};
using Owners = std::map<Manager, std::set<Path>>;

bool is_keyed(std::string_view key, const Value& value) {
  return value.is_list() && (key == "containers" || key == "initContainers" || key == "env" ||
                             key == "volumes" || key == "webhooks");
}

std::string item_step(const Value& item) {
  return "k:" + to_json(Value::map({{"name", item["name"]}}));
}

void collect(const Value& value, Path& path, Leaves& leaves) {
  if (value.is_null()) return;
  if (!value.is_map() || value.empty()) {
    leaves[path] = &value;
    return;
  }
  for (const Value::Entry& entry : value.entries()) {
    path.push_back("f:" + entry.key);
    if (is_keyed(entry.key, entry.value)) {
      for (const Value& item : entry.value.items()) {
        path.push_back(item_step(item));
        collect(item, path, leaves);
        path.pop_back();
      }
    } else {
      collect(entry.value, path, leaves);
    }
    path.pop_back();
  }
}

Leaves leaves_of(const Value& object) {
  Leaves leaves;
  for (const Value::Entry& entry : object.entries()) {
    if (entry.key == "apiVersion" || entry.key == "kind" || entry.key == "metadata") continue;
    Path path = {"f:" + entry.key};
    collect(entry.value, path, leaves);
  }
  for (const std::string key : {"labels", "annotations", "finalizers", "ownerReferences"}) {
    Path path = {"f:metadata", "f:" + key};
    collect(object["metadata"][key], path, leaves);
  }
  return leaves;
}

void read_paths(const Value& tree, Path& path, std::set<Path>& paths) {
  if (tree.empty() && !path.empty()) paths.insert(path);
  for (const Value::Entry& entry : tree.entries()) {
    path.push_back(entry.key);
    read_paths(entry.value, path, paths);
    path.pop_back();
  }
}

Owners owners_of(const Value& object) {
  Owners owners;
  for (const Value& entry : object["metadata"]["managedFields"].items()) {
    Path root;
    read_paths(entry["fieldsV1"], root,
               owners[{entry["manager"].text(), entry["operation"].text()}]);
  }
  return owners;
}

void write_owners(Value& object, const Owners& owners) {
  Value entries;
  for (const auto& [manager, paths] : owners) {
    if (paths.empty()) continue;
    Value tree;
    for (const Path& path : paths) {
      Value* node = &tree;
      for (const std::string& step : path) node = &node->at(step);
      node->edit_entries();
    }
    entries.push(Value::map({{"manager", manager.name},
                             {"operation", manager.operation},
                             {"apiVersion", object["apiVersion"]},
                             {"fieldsType", "FieldsV1"},
                             {"fieldsV1", tree}}));
  }
  object.at("metadata").erase("managedFields");
  if (!entries.is_null()) object.at("metadata").set("managedFields", std::move(entries));
}

void merge(Value& target, const Value& applied) {
  if (!applied.is_map() || !target.is_map()) target = applied.is_map() ? Value::map() : applied;
  for (const Value::Entry& entry : applied.entries()) {
    if (entry.value.is_null()) continue;
    Value& slot = target.at(entry.key);
    if (!is_keyed(entry.key, entry.value) || !slot.is_list()) {
      merge(slot, entry.value);
      continue;
    }
    std::vector<Value>& items = slot.edit_items();
    for (const Value& item : entry.value.items()) {
      const auto same = std::ranges::find(items, item_step(item), item_step);
      merge(same == items.end() ? items.emplace_back() : *same, item);
    }
  }
}

/// Also removes the maps and items that this leaves empty. Returns whether `value` must go.
bool remove_leaf(Value& value, std::span<const std::string> path) {
  if (path.empty()) return !value.is_map() || value.empty();
  if (value.is_list()) {
    std::vector<Value>& items = value.edit_items();
    const auto item = std::ranges::find(items, path.front(), item_step);
    if (item != items.end() && (path[1] == "f:name" || remove_leaf(*item, path.subspan(1)))) {
      items.erase(item);
    }
    return items.empty();
  }
  const std::string key = path.front().substr(2);
  Value* child = value.find(key);
  if (child == nullptr || !remove_leaf(*child, path.subspan(1))) return false;
  value.erase(key);
  return value.empty();
}

std::string describe(const Path& path) {
  std::string text;
  for (const std::string& step : path) {
    text += step.starts_with("f:")
                ? "." + step.substr(2)
                : fmt::format(R"([name="{}"])", parse_json(step.substr(2))["name"].text());
  }
  return text;
}

/// Each entry maps a manager, as the message names it, to the fields that it disputes.
Refusal conflict_over(const std::map<std::string, std::vector<std::string>>& disputes) {
  Value causes;
  std::vector<std::string> lines;
  for (const auto& [manager, fields] : disputes) {
    lines.push_back("conflicts with " + manager + ":");
    for (const std::string& field : fields) {
      lines.push_back("- " + field);
      causes.push(Value::map({{"reason", "FieldManagerConflict"},
                              {"message", "conflict with " + manager},
                              {"field", field}}));
    }
  }
  const std::string detail = causes.size() > 1
                                 ? join(lines, "\n")
                                 : causes[0]["message"].text() + ": " + causes[0]["field"].text();
  return {409, "Conflict",
          fmt::format("Apply failed with {}: {}", counted(causes.size(), "conflict"), detail),
          Value::map({{"causes", causes}})};
}

bool differs(const Leaves& leaves, const Path& path, const Value& value) {
  const auto found = leaves.find(path);
  return found == leaves.end() || *found->second != value;
}

}  // namespace

Value apply_fields(const Value& live, const Value& applied, const std::string& manager,
                   bool force) {
  const Leaves before = leaves_of(live);
  Owners owners = owners_of(live);
  std::set<Path>& mine = owners[{manager, "Apply"}];
  const std::set<Path> formerly_mine = std::exchange(mine, {});
  std::map<std::string, std::vector<std::string>> disputes;
  for (const auto& [path, value] : leaves_of(applied)) {
    if (!value->is_map() && differs(before, path, *value)) {
      for (auto& [other, paths] : owners) {
        if (paths.erase(path) == 0) continue;
        const std::string version =
            other.operation == "Update" ? " using " + live["apiVersion"].text() : "";
        disputes['"' + other.name + '"' + version].push_back(describe(path));
      }
    }
    mine.insert(path);
  }
  if (!force && !disputes.empty()) throw conflict_over(disputes);

  Value result = live;
  for (const Path& path : formerly_mine) {
    const auto holds_it = [&](const auto& owner) { return owner.second.contains(path); };
    if (std::ranges::none_of(owners, holds_it)) remove_leaf(result, path);
  }
  merge(result, applied);
  write_owners(result, owners);
  return result;
}

void record_update(const Value& before, Value& after, const std::string& manager) {
  if (after["metadata"]["managedFields"] == Value::list({Value::map()})) {
    after.at("metadata").erase("managedFields");
    return;
  }
  const Leaves old_leaves = leaves_of(before);
  const Leaves new_leaves = leaves_of(after);
  Owners owners = owners_of(before);
  for (auto& [owner, paths] : owners) {
    std::erase_if(paths, [&](const Path& path) {
      const auto found = new_leaves.find(path);
      return found == new_leaves.end() || differs(old_leaves, path, *found->second);
    });
  }
  for (const auto& [path, value] : new_leaves) {
    if (differs(old_leaves, path, *value)) owners[{manager, "Update"}].insert(path);
  }
  write_owners(after, owners);
}

}  // namespace slipway::lab::kube::fake
