#include "delivery/ledger.hpp"

#include "base/serialise.hpp"
#include "base/text.hpp"

namespace slipway {

template <>
void Fields::list(delivery::Delivered::Pulled& item) {
  always("uid", item.uid);
  always("images", item.images);
}

template <>
void Fields::list(delivery::Delivered& item) {
  if_set("host", item.host);
  if_set("digest", item.digest);
  if_set("content", item.content);
  if_set("values", item.values);
  if_set("installed", item.is_installed);
  if_set("namespace", item.namespace_name);
  if_set("needs", item.needs);
  if_set("losesData", item.loses_data);
  if_set("stays", item.stays);
  if_set("objects", item.objects);
  if_set("hooks", item.hooks);
  if_set("preDelete", item.pre_delete);
  if_set("engine", item.engine);
  if_set("root", item.root);
  if_set("object", item.object);
  if_set("nodes", item.nodes);
  if_set("pending", item.is_pending);
}

}  // namespace slipway

namespace slipway::delivery {
namespace {

constexpr const char* state_key = "delivered";

Delivered delivered_from(const std::string& kind, const std::string& name, const Value& stored) {
  if (stored.is_null()) return {};
  Delivered record{kind, name};
  deserialise(stored, record);
  return record;
}

}  // namespace

std::vector<Delivered> records_in(const Value& document, std::string_view kind) {
  std::vector<Delivered> records;
  for (const Value::Entry& group : document[state_key].entries()) {
    if (!kind.empty() && group.key != kind) continue;
    for (const Value::Entry& it : group.value.entries())
      records.push_back(delivered_from(group.key, it.key, it.value));
  }
  return records;
}

std::vector<Delivered> records_in(const state::Document& state, std::string_view kind) {
  return records_in(Value::map({{state_key, state.get({state_key})}}), kind);
}

Delivered record_in(const state::Document& state, const std::string& kind,
                    const std::string& name) {
  return delivered_from(kind, name, state.get({state_key, kind, name}));
}

bool Ledger::holds(const Delivered& record) const {
  const Delivered stored = read();
  return stored.exists() && serialise(stored) == serialise(record);
}

void Ledger::write(const Delivered& record) const {
  if (holds(record)) return;
  state_.commit([&](Value& data) {
    data.at(state_key).at(address_.kind).set(address_.name, serialise(record));
  });
}

void Ledger::forget() const {
  if (!read().exists()) return;
  state_.commit([&](Value& data) {
    Value& all = data.at(state_key);
    all.at(address_.kind).erase(address_.name);
    if (all[address_.kind].empty()) all.erase(address_.kind);
    if (all.empty()) data.erase(state_key);
  });
}

std::string Ledger::mark() const {
  return join({address_.cluster, address_.kind, address_.name}, "/");
}

bool Ledger::owns(const Value& live) const {
  return live["metadata"]["annotations"][owner_key].text() == mark();
}

bool Ledger::cluster_owns(const Value& live) const {
  return live["metadata"]["annotations"][owner_key].text().starts_with(address_.cluster + "/");
}

bool is_tracked_by(const Value& live, const std::string& name) {
  const Value& labels = live["metadata"]["labels"];
  return live["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"].text().starts_with(
             name + ":") ||
         labels["helm.toolkit.fluxcd.io/name"].text() == name ||
         labels["kustomize.toolkit.fluxcd.io/name"].text() == name;
}

}  // namespace slipway::delivery
