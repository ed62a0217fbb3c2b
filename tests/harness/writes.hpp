#pragma once

#include <string>

#include "base/text.hpp"

namespace slipway::test {

/// Whether a request can change anything. A Talos dry run counts too.
inline bool is_write(const std::string& method, const std::string& path) {
  if (!path.starts_with("/machine.") && !path.starts_with("/cosi.")) return method != "GET";
  return !is_one_of(path.substr(path.rfind('/') + 1),
                    {"Get", "List", "Read", "Version", "ServiceList", "EtcdStatus", "EtcdSnapshot",
                     "EtcdMemberList", "EtcdAlarmList"});
}

}  // namespace slipway::test
