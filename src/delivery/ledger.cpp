#include "delivery/ledger.hpp"

#include "base/text.hpp"

namespace slipway::delivery {

constexpr const char* state_key = "delivered";

const Value& records_in(const Value& document) { return document[state_key]; }

Value records_in(const state::Document& state) { return state.get({state_key}); }

Value Ledger::read() const { return state_.get({state_key, address_.kind, address_.name}); }

void Ledger::write(const Value& record) const {
  if (read() == record) return;
  state_.commit(
      [&](Value& data) { data.at(state_key).at(address_.kind).set(address_.name, record); });
}

void Ledger::forget() const {
  if (read().is_null()) return;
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
