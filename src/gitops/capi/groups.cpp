#include "gitops/capi/groups.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "fleet/model/cluster_api.hpp"

namespace slipway::capi {
namespace {

fleet::Pool with_shape(fleet::Pool pool) {
  if (!pool.autoscale) return pool;
  const fleet::MachineSettings& machine = pool.machine;
  Value rest = Value::list({machine.disk, Value::strings(pool.talos.extensions)});
  for (const auto& [key, value] : pool.labels) rest.push(key + "=" + value);
  for (const fleet::Taint& taint : pool.taints) rest.push(taint.str());
  pool.labels[shape_label] =
      fmt::format("{}c-{}m-{}", machine.cores, machine.memory / mib, fingerprint(rest));
  return pool;
}

std::string template_tag_for(const fleet::Fleet& fleet, const fleet::Cluster& cluster,
                             const fleet::Pool& pool, const std::string& host) {
  Value source = Value::list({fleet.name, host});
  if (!cluster.traits().boots_cloud_image) {
    std::vector<std::string> extensions = pool.talos.extensions;
    std::ranges::sort(extensions);
    source.push(Value::list({cluster.talos.version.str(), pool.machine.storage,
                             Value::strings(extensions), Value::strings(pool.talos.kernel_args)}));
  } else if (const auto& image = cluster.cloud_init.image) {
    source.push(Value::list({image->sha256, pool.machine.storage}));
  } else {
    source.push(Value::list(
        {cluster.cloud_init.template_name, Value::maybe(cluster.cloud_init.template_vmid)}));
  }
  return "capi-template-" + fingerprint(source);
}

/// A pool's name has no dot, so two groups' names never meet. The name is a label's value too, and
/// its templates add a fingerprint.
std::string group_name(const std::string& stem, const std::string& host) {
  const std::string name = stem + "." + to_lower(host);
  return name.size() <= 63 ? name : stem + "." + fingerprint(host);
}

/// Part `index` of a total, the remainder going to the first parts.
int share_of(int total, std::size_t parts, std::size_t index) {
  const auto count = static_cast<int>(parts);
  return (total / count) + (static_cast<int>(index) < total % count ? 1 : 0);
}

}  // namespace

std::vector<Group> groups_of(const fleet::Fleet& fleet, const fleet::Cluster& cluster) {
  std::vector<Group> groups;
  for (const fleet::Pool* pool : cluster_api_pools(cluster)) {
    const std::string stem = cluster.name + "-" + pool->name;
    const std::vector<std::string>& hosts = pool->hosts;
    const fleet::Autoscale size =
        pool->autoscale.value_or(fleet::Autoscale{pool->count, pool->count});
    if (size.max == 0) continue;
    if (pool->role == fleet::Role::control_plane || hosts.empty()) {
      const std::string first = hosts.empty() ? "" : hosts.front();
      groups.push_back({with_shape(*pool), stem,
                        hosts.size() > 1 && size.max == 1 ? std::vector{first} : hosts, size.min,
                        size.max, template_tag_for(fleet, cluster, *pool, first)});
      continue;
    }
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const int max = share_of(size.max, hosts.size(), i);
      if (max == 0) continue;
      groups.push_back({with_shape(*pool),
                        group_name(stem, hosts[i]),
                        {hosts[i]},
                        share_of(size.min, hosts.size(), i),
                        max,
                        template_tag_for(fleet, cluster, *pool, hosts[i])});
    }
  }
  return groups;
}

std::string namespace_of(const std::string& cluster) { return "capi-" + cluster; }

std::string vm_tag(const std::string& fleet, const std::string& cluster) {
  return fmt::format("capi.{}.{}", fleet, cluster);
}

std::string fingerprint(const Value& value) { return sha256_hex(to_json(value)).substr(0, 10); }

}  // namespace slipway::capi
