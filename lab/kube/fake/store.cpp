#include "lab/kube/fake/store.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "lab/kube/cluster.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

constexpr std::size_t block_size = 512;

std::string key_of(const Value& object) { return namespace_of(object) + "/" + name_of(object); }

}  // namespace

const Value* Store::find(const Kind& kind, const std::string& ns, const std::string& name) const {
  const Objects& objects = all(kind);
  const auto found = objects.find(ns + "/" + name);
  return found == objects.end() ? nullptr : &found->second;
}

const Store::Objects& Store::all(const Kind& kind) const {
  static const Objects none;
  const auto found = resources_.find(kind.resource());
  return found == resources_.end() ? none : found->second;
}

std::uint64_t Store::changes_to(const std::string& api_version, const std::string& plural) const {
  if (plural.empty()) return changes_;
  const auto found = last_changes_.find(Kind{api_version, "", plural}.resource());
  return found == last_changes_.end() ? 0 : found->second;
}

std::vector<Value> Store::copies(const Kind& kind) const {
  std::vector<Value> objects;
  for (const auto& [key, object] : all(kind)) objects.push_back(object);
  return objects;
}

const Value& Store::put(const Kind& kind, Value object) {
  Value& slot = resources_[kind.resource()][key_of(object)];
  object.at("metadata").set("resourceVersion", slot["metadata"]["resourceVersion"]);
  if (object == slot) return slot;
  slot = std::move(object);
  slot.at("metadata").set("resourceVersion", std::to_string(revision_ + 1));
  note_write(kind);
  return slot;
}

void Store::erase(const Kind& kind, const Value& object) {
  if (kind.name == "CustomResourceDefinition") {
    resources_.erase(name_of(object));
    last_changes_[name_of(object)] = ++changes_;
  }
  if (resources_[kind.resource()].erase(key_of(object)) > 0) note_write(kind);
}

std::string Store::snapshot() const {
  Value document = Value::map({{"revision", revision_}});
  for (const auto& [resource, objects] : resources_) {
    for (const auto& [key, object] : objects) document.at("resources").at(resource).push(object);
  }
  std::string bytes = to_json(document);
  bytes.append(block_size - bytes.size() % block_size, ' ');
  return bytes + sha256(bytes);
}

void Store::restore(std::string_view snapshot) {
  const std::size_t trailer = snapshot.size() % block_size;
  const Value document = try_parse_json(snapshot.substr(0, snapshot.size() - trailer));
  if ((trailer != 0 && !has_snapshot_checksum(snapshot)) || !document["revision"].to_int()) {
    throw Error("cannot restore the snapshot: it is damaged");
  }
  revision_ = document["revision"].as_int();
  for (const Value::Entry& resource : document["resources"].entries()) {
    for (const Value& object : resource.value.items()) {
      resources_[resource.key][key_of(object)] = object;
    }
  }
  load_kinds();
}

void Store::note_write(const Kind& kind) {
  ++revision_;
  if (kind.name != "Lease") last_changes_[kind.resource()] = ++changes_;
  if (kind.name == "CustomResourceDefinition") load_kinds();
}

void Store::load_kinds() {
  kinds_ = builtin_kinds();
  for (const auto& [key, definition] : all(builtin("CustomResourceDefinition"))) {
    if (condition_of(definition, "Established").is_null()) continue;
    for (Kind& kind : kinds_defined_by(definition)) kinds_.push_back(std::move(kind));
  }
}

}  // namespace slipway::lab::kube::fake
