#include "site/dns_record.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::site {

Value a_record(const std::string& name, Ipv4 address) {
  return Value::map(
      {{"record_type", "A"}, {"key", name}, {"value", address.str()}, {"enabled", true}});
}

Value srv_record(const std::string& name, const std::string& target, int port) {
  return Value::map({{"record_type", "SRV"},
                     {"key", name},
                     {"value", target},
                     {"port", port},
                     {"priority", 10},
                     {"weight", 10},
                     {"enabled", true}});
}

std::string DnsRecord::name_of(const Value& record) {
  return fmt::format("{} {} {}", record["record_type"].text(), to_lower(record["key"].text()),
                     to_lower(record["value"].text()));
}

DnsRecord::DnsRecord(const Surroundings& context, const std::string& name, Value wanted)
    : UnifiObject(context, kind, name, !wanted.is_null(), unifi::Collection::dns_records,
                  {"record_type", "key"}),
      wanted_(std::move(wanted)) {}

bool DnsRecord::is_in_any(const Value& records, const Value& live) const {
  return std::ranges::any_of(records.entries(), [&](const Value::Entry& entry) {
    return !find_recorded(entry.value, {live}).is_null();
  });
}

Finding DnsRecord::examine_wanted() {
  const std::vector<Value> records = client().list(unifi::Collection::dns_records);
  if (const Value ours = find_recorded(record(), records); !ours.is_null()) {
    return converge(ours, wanted_);
  }
  if (std::ranges::count(records, address().name, name_of) > 0) {
    return record().is_null() ? Finding() : let_go("the record that is there is someone else's");
  }
  for (const Value& other : records) {
    const std::string& type = other["record_type"].text();
    const bool clashes = type == "CNAME" || (type == "A" && wanted_["record_type"].text() == "A" &&
                                             other["enabled"].is_true());
    if (!clashes || to_lower(other["key"].text()) != to_lower(wanted_["key"].text())) continue;
    // One of the fleet's own is on its way out, or shares the name on purpose.
    if (is_in_any(context_.state.get({state_key, kind}), other) ||
        std::ranges::any_of(records_of_others(),
                            [&](const auto& theirs) { return is_in_any(theirs.second, other); })) {
      continue;
    }
    return refusal(fmt::format("cluster {} needs the DNS record {}, but UniFi has {}, which "
                               "slipway did not make",
                               context_.cluster, address().name, printable(name_of(other))),
                   "remove that record in UniFi, or choose another name");
  }
  return create(wanted_, "not in UniFi");
}

}  // namespace slipway::site
