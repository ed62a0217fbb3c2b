#include "fleet/load/patch_references.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/load/schema.hpp"
#include "fleet/model/talos_keys.hpp"

namespace slipway::fleet {
namespace {

class ReferenceSearch {
 public:
  ReferenceSearch(Patch& patch, const std::string& place, const Loading& context)
      : patch_(patch), place_(place), context_(context) {}

  void search(Value& value, const std::string& path) {
    if (value.empty() || talos_keys().has(path, any_content)) return;
    if (value.is_list()) {
      for (Value& item : value.edit_items()) search(item, path + "[]");
      return;
    }
    if (!talos_keys().keys.contains(path) && take(value, "", value)) return;
    // Talos takes a service's variable as one text, NAME=value.
    const Value::Entry first = value.entries().front();
    if (path.ends_with(".environment[]") && value.size() == 1 &&
        take(first.value, first.key + "=", value))
      return;
    for (Value::Entry& entry : value.edit_entries())
      search(entry.value, talos_keys().path_under(path, entry.key));
  }

  void search_operation(Value& operation) {
    std::string path;
    for (const std::string& step : split(operation["path"].text(), '/')) {
      if (talos_keys().has(path, any_content)) return;
      const bool is_index = !talos_keys().has(path, any_key) && (step == "-" || parse_int(step));
      path = is_index ? path + "[]" : talos_keys().path_under(path, step);
    }
    if (Value* value = operation.find("value")) search(*value, path);
  }

 private:
  /// If `written` is a reference, puts its stand-in in the place of `target`.
  bool take(const Value& written, const std::string& prefix, Value& target) {
    if (written.entries().size() != 1 || !written.entries().front().value.is_scalar()) return false;
    const Value::Entry& entry = written.entries().front();
    const auto kind =
        std::ranges::find(context_.schema.reference_kinds, entry.key, &ReferenceKind::name);
    if (kind == context_.schema.reference_kinds.end()) return false;
    SecretRef ref{
        .source = entry.key, .name = entry.value.text(), .place = place_, .mark = patch_.mark};
    const Mark mark = target.mark();
    if (!kind->format->accepts(ref.name)) {
      context_.problems.add(
          {patch_.file, mark,
           fmt::format("this reference's {} is not {}", kind->name, kind->format->noun),
           kind->format->hint});
      return true;
    }
    if (kind->parse != nullptr) kind->parse(ref, context_);
    target = prefix + stand_in_for(ref);
    target.set_mark(mark);
    patch_.secrets.push_back(std::move(ref));
    return true;
  }

  Patch& patch_;
  const std::string& place_;
  const Loading& context_;
};

}  // namespace

void take_references(Patch& patch, const std::string& place, const Loading& context) {
  ReferenceSearch search(patch, place, context);
  for (Value& document : patch.documents) {
    if (!document.is_list()) {
      search.search(document, std::string(document["kind"].text()));
      continue;
    }
    for (Value& operation : document.edit_items()) search.search_operation(operation);
  }
}

}  // namespace slipway::fleet
