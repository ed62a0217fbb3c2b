// A document is applied in two passes, as Talos does: first what it deletes, then the rest.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/config_schema.hpp"
#include "nodeconfig/talos/patch.hpp"

namespace slipway::nodeconfig {
namespace {

bool is_deletion(const Value& value) { return value.contains("$patch"); }

class Merger {
 public:
  explicit Merger(const fleet::Patch& patch) : patch_(patch) {}

  /// Refuses what is wrong with the patch whatever it is applied to.
  void check(const Value& value, const SchemaPath& path) const {
    if (is_deletion(value)) check_deletion(value, path);
    for (const Value& item : value.items()) check(item, path + "[]");
    if (is_section(path) && !value.is_map() && !value.is_null())
      mismatch(Value::map(), value, path);
    for (const auto& entry : value.entries()) check(entry.value, child_path(path, entry.key));
  }

  /// Carries out the deletions under `edit` and takes them out of it. `target` is null where the
  /// config has nothing. True when nothing else is left of `edit`.
  bool delete_marked(Value* target, Value& edit, const SchemaPath& path) const {
    if (edit.empty()) return false;
    if (edit.is_list()) {
      for (const Value& item : edit.items()) {
        if (is_deletion(item)) delete_item(target, item, path);
      }
      std::erase_if(edit.edit_items(), is_deletion);
      return edit.empty();
    }
    std::vector<std::string> spent;
    for (auto& [key, child, mark] : edit.edit_entries()) {
      Value* existing = target != nullptr ? target->find(key) : nullptr;
      const SchemaPath place = child_path(path, key);
      if (is_deletion(child)) {
        const bool erased = existing != nullptr && target->erase(key);
        if (!erased && !may_lack_keys(path)) nothing_to_delete(mark, place);
        spent.push_back(key);
      } else if (delete_marked(existing, child, place)) {
        spent.push_back(key);
      }
    }
    for (const auto& key : spent) edit.erase(key);
    return edit.empty();
  }

  void merge(Value& target, const Value& edit, const SchemaPath& path) const {
    if (edit.is_null()) return;
    if (target.is_null() && edit.is_list() && !item_keys(path).empty()) target = Value::list();
    if (target.is_null()) {
      target = edit;
      return;
    }
    const bool same_shape =
        target.is_scalar() && !is_free_form(path) ? edit.is_scalar() : target.type() == edit.type();
    if (!same_shape) mismatch(target, edit, path);
    if (edit.is_scalar()) {
      if (!is_unset(target, edit, path)) target = edit;
    } else if (is_replaced_whole(path)) {
      target = edit;
    } else if (edit.is_list()) {
      for (const Value& item : edit.items()) merge_item(target, item, path);
    } else {
      merge_map(target, edit, path);
    }
  }

 private:
  [[noreturn]] void refuse(Mark mark, const std::string& problem, std::string hint) const {
    refuse_patch(patch_, mark, printable(problem), std::move(hint));
  }

  [[noreturn]] void mismatch(const Value& target, const Value& edit, const SchemaPath& path) const {
    refuse(edit.mark(),
           fmt::format("{} is {} in the config, but {} here", path, target.type_name(),
                       edit.type_name()),
           fmt::format("write it as {}", target.type_name()));
  }

  [[noreturn]] void nothing_to_delete(Mark mark, const std::string& what) const {
    refuse(mark, fmt::format("the config has no {} to delete", what),
           "if only control planes have it, move the patch to controlPlane.talos.patches");
  }

  void check_deletion(const Value& value, const SchemaPath& path) const {
    if (value["$patch"].text() != "delete") {
      refuse(value["$patch"].mark(), "Talos knows only `$patch: delete`",
             "to replace a value, delete it in one patch and set it in the next");
    }
    if (path.empty()) {
      refuse(value.mark(), "the main document cannot be deleted",
             "put `$patch: delete` under a key, or beside `apiVersion` and `kind`");
    }
    if (contains(path, "[].") || contains(path, "[][]")) {
      refuse(value.mark(), fmt::format("{} is inside a list, where Talos deletes nothing", path),
             "delete the whole item and add it again, or use a JSON patch");
    }
    if (path.ends_with("[]") && value.size() < 2) {
      refuse(value.mark(), "this does not say which item to delete",
             "add a key that picks it, as in `- {name: x, $patch: delete}`");
    }
  }

  void delete_item(Value* list, const Value& marker, const SchemaPath& path) const {
    const auto& selector = marker.entries()[marker.entries()[0].key == "$patch" ? 1 : 0];
    if (list != nullptr && list->is_list()) {
      auto& items = list->edit_items();
      const auto found = std::ranges::find_if(items, [&](const Value& item) {
        const Value& value = item[selector.key];
        return value.is_scalar() ? value.text() == selector.value.text()
                                 : !value.is_null() && value == selector.value;
      });
      if (found != items.end()) {
        items.erase(found);
        return;
      }
    }
    nothing_to_delete(marker.mark(), fmt::format("item of {} with that {}", path, selector.key));
  }

  /// Go cannot tell "" and 0 from a field that was left out.
  static bool is_unset(const Value& target, const Value& edit, const SchemaPath& path) {
    if (edit.is_string()) return edit.text().empty();
    return edit.type() != Value::Type::boolean && edit.to_real() == 0.0 && !target.is_string() &&
           !takes_zero(path);
  }

  void merge_map(Value& target, const Value& edit, const SchemaPath& path) const {
    const bool is_text = holds_text(path);
    for (const auto& entry : edit.entries()) {
      if (is_text) {
        // A list is a repeated argument, from Talos 1.13.
        const bool is_blank =
            !entry.value.is_list() && !entry.value.is_map() && entry.value.text().empty();
        if (!is_blank || !target.contains(entry.key)) target.set(entry.key, entry.value);
      } else if (!entry.value.is_null() || !is_section(path)) {
        merge(target.at(entry.key), entry.value, child_path(path, entry.key));
      }
    }
  }

  void merge_item(Value& list, const Value& item, const SchemaPath& path) const {
    for (const auto& key : item_keys(path)) {
      if (item[key].is_null()) continue;
      for (Value& existing : list.edit_items()) {
        if (existing[key] == item[key]) return merge(existing, item, path + "[]");
      }
      break;
    }
    list.push(item);
  }

  const fleet::Patch& patch_;
};

}  // namespace

void merge_document(MachineConfig& config, const Value& document, const fleet::Patch& patch) {
  const Merger merger(patch);
  const SchemaPath root = document["kind"].text();
  merger.check(document, root);

  const auto found = std::ranges::find_if(config.documents, [&](const Value& other) {
    return document_name(other) == document_name(document) &&
           other["apiVersion"] == document["apiVersion"];
  });
  Value* target = found == config.documents.end() ? nullptr : &*found;
  if (root.empty()) target = &config.main;

  if (is_deletion(document)) {
    if (found != config.documents.end()) config.documents.erase(found);
    return;
  }
  Value rest = document;
  merger.delete_marked(target, rest, root);
  if (target == nullptr) {
    config.documents.push_back(std::move(rest));
  } else {
    merger.merge(*target, rest, root);
  }
}

}  // namespace slipway::nodeconfig
