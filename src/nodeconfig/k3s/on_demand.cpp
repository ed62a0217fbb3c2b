#include "nodeconfig/k3s/on_demand.hpp"

#include <algorithm>

#include "base/yaml.hpp"
#include "nodeconfig/k3s/config.hpp"

namespace slipway::nodeconfig {
namespace {

Value& content_at(Value& cloud_config, const std::string& path) {
  for (Value& file : cloud_config.at("write_files").edit_items()) {
    if (file["path"].text() == path) return file.at("content");
  }
  throw Error("a pool's cloud-config does not write " + path, "run `slipway apply`");
}

void add_unless_stated(Value& config, std::string_view flag, const std::string& key,
                       const std::string& value) {
  std::vector<std::string> values = k3s_flag_values(config[flag]);
  const auto is_stated = [&](const std::string& item) { return item.starts_with(key + "="); };
  if (std::ranges::none_of(values, is_stated)) values.push_back(key + "=" + value);
  config.set(flag, Value::strings(values));
}

}  // namespace

Secret k3s_on_demand_user_data(const Secret& pool_user_data, const std::string& name,
                               const NodeFacts& facts, const std::string& provider_id) {
  Value data = parse_yaml(pool_user_data.reveal());
  data.set("hostname", name);

  Value& config_text = content_at(data, k3s_config_path);
  Value config = parse_yaml(config_text.text());
  config.set("node-name", name);
  if (facts.address) config.set("node-ip", facts.address->str());
  add_unless_stated(config, "node-label", "topology.kubernetes.io/zone", facts.host);
  // Otherwise k3s's own cloud controller would make it `k3s://<name>`.
  add_unless_stated(config, "kubelet-arg", "provider-id", provider_id);
  config_text = to_yaml(config);

  Value& password = content_at(data, k3s_node_password_path);
  password = k3s_node_password(Secret(password.text()), name);
  return Secret("#cloud-config\n" + to_yaml(data));
}

Value k3s_config_in(const Secret& user_data) {
  Value data = parse_yaml(user_data.reveal());
  return parse_yaml(content_at(data, k3s_config_path).text());
}

}  // namespace slipway::nodeconfig
