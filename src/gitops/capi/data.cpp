#include "gitops/capi/data.hpp"

#include <map>

#include "base/yaml.hpp"
#include "catalog/pattern.hpp"

namespace slipway::capi {

std::string data_file(const std::string& name) {
  static const std::map<std::string, std::string_view> files = {
#include "capi_files.inc"
  };
  return std::string(files.at(name));
}

Value from_pattern(const std::string& file, std::string_view key, const Value& facts) {
  return catalog::expand(parse_yaml(data_file(file + ".yaml"))[key], facts);
}

}  // namespace slipway::capi
