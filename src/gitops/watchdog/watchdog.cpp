#include "gitops/watchdog/watchdog.hpp"

#include <map>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/yaml.hpp"
#include "catalog/pattern.hpp"

namespace slipway::watchdog {

std::vector<Value> objects(const std::string& job, const std::string& name,
                           const std::string& namespace_name, const Value& placement) {
  static const std::map<std::string, std::string_view> data = {
#include "watchdog_files.inc"
  };
  const Value files =
      Value::map({{"patrol.py", data.at("patrol.py")}, {"watchdog.py", data.at(job + ".py")}});
  return catalog::expand(
             parse_yaml(data.at("objects.yaml")),
             Value::map({{"job", job},
                         {"name", name},
                         {"namespace", namespace_name},
                         {"placement", placement},
                         {"files", files},
                         {"checksum", "sha256-" + sha256_hex(to_json(files)).substr(0, 10)}}))
      .items();
}

}  // namespace slipway::watchdog
