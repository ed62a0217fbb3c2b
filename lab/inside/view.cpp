#include "lab/inside/view.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::inside {
namespace {

/// The merge patch that turns one into the other.
Value patch_between(const Value& before, const Value& after) {
  if (!before.is_map() || !after.is_map()) return after;
  Value patch = Value::map();
  for (const Value::Entry& entry : before.entries()) {
    if (!after.contains(entry.key)) patch.set(entry.key, {});
  }
  for (const Value::Entry& entry : after.entries()) {
    if (before[entry.key] == entry.value) continue;
    patch.set(entry.key, patch_between(before[entry.key], entry.value));
  }
  return patch;
}

}  // namespace

bool covers(const Value& live, const Value& wanted) {
  if (wanted.is_scalar()) return live.text() == wanted.text();
  if (wanted.is_list() && live.size() != wanted.size()) return false;
  for (std::size_t index = 0; index < wanted.items().size(); ++index) {
    if (!covers(live[index], wanted[index])) return false;
  }
  return std::ranges::all_of(wanted.entries(), [&](const Value::Entry& entry) {
    return covers(live[entry.key], entry.value);
  });
}

const kube::Api::Resource* View::resource_of(const kube::Ref& ref) {
  return api_.discover(ref.api_version, ref.kind);
}

bool View::is_namespaced(const kube::Ref& ref) {
  const kube::Api::Resource* resource = resource_of(ref);
  return resource == nullptr || resource->is_namespaced;
}

const View::Listing& View::listing(const kube::Ref& kind, const std::string& labels) {
  static const Listing nothing;
  const kube::Api::Resource* resource = resource_of(kind);
  if (resource == nullptr) return nothing;
  const std::uint64_t changes = changes_ ? changes_(kind.api_version, resource->plural) : 0;
  std::unique_ptr<Listing>& slot = kinds_[kind.api_version + " " + kind.kind][labels];
  if (slot && slot->changes == changes && clock_.elapsed() - slot->read_at < max_age_) return *slot;
  auto fresh = std::make_unique<Listing>(Listing{.changes = changes, .read_at = clock_.elapsed()});
  try {
    fresh->objects = api_.list({kind.api_version, kind.kind}, {.labels = labels});
  } catch (const kube::ApiError& refusal) {
    if (refusal.status() != 404 || api_.knows(kind.api_version, kind.kind)) throw;
  }
  for (Value& object : fresh->objects) {
    object.at("metadata").erase("managedFields");
    fresh->index[kube::namespace_of(object) + "/" + kube::name_of(object)] = &object;
  }
  replaced_.push_back(std::exchange(slot, std::move(fresh)));
  return *slot;
}

void View::forget(const kube::Ref& kind) {
  for (auto& [labels, slot] : kinds_[kind.api_version + " " + kind.kind]) {
    replaced_.push_back(std::move(slot));
  }
}

const std::vector<Value>& View::all(const std::string& api_version, const std::string& kind,
                                    const std::string& labels) {
  return listing({api_version, kind}, labels).objects;
}

const Value& View::find(const kube::Ref& ref) {
  static const Value missing;
  const Listing& known = listing(ref, "");
  if (known.objects.empty()) return missing;
  const bool has_namespace = !kube::namespace_of(known.objects.front()).empty();
  const auto found = known.index.find((has_namespace ? ref.ns : "") + "/" + ref.name);
  return found == known.index.end() ? missing : *found->second;
}

std::string View::secret(const std::string& ns, const std::string& name, const std::string& key) {
  return base64_decode(find({"v1", "Secret", ns, name})["data"][key].text()).value_or("");
}

Value View::apply(const Value& object, const std::string& manager) {
  forget(kube::Ref::of(object));
  return api_.apply(object, manager);
}

void View::ensure(const Value& object, const std::string& manager) {
  if (!covers(find(kube::Ref::of(object)), object)) apply(object, manager);
}

void View::patch(const kube::Ref& ref, const Value& changes) {
  forget(ref);
  api_.patch(ref, changes);
}

void View::remove(const kube::Ref& ref) {
  forget(ref);
  // Without this a Job's pods would stay.
  api_.remove(ref, {}, "Background");
}

void View::set_status(const Value& object, const Value& status) {
  if (object["status"] == status || (object["status"].empty() && status.empty())) return;
  const kube::Ref ref = kube::Ref::of(object);
  const Value changes = patch_between(object["status"], status);
  const kube::Api::Resource* resource = resource_of(ref);
  if (resource == nullptr || !resource->has_status) {
    patch(ref, Value::map({{"status", changes}}));
    return;
  }
  forget(ref);
  api_.patch_status(ref, changes);
}

void View::set_finalizer(const Value& object, const std::string& finalizer, bool is_wanted) {
  std::vector<std::string> finalizers = object["metadata"]["finalizers"].to_strings();
  if ((std::erase(finalizers, finalizer) > 0) == is_wanted) return;
  if (is_wanted) finalizers.push_back(finalizer);
  Value changes;
  changes.at("metadata")
      .set("finalizers", finalizers.empty() ? Value() : Value::strings(finalizers));
  patch(kube::Ref::of(object), changes);
}

}  // namespace slipway::lab::inside
