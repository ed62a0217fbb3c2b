#pragma once

#include <map>
#include <string>

#include "base/http.hpp"

namespace slipway::doppler {

struct Settings {
  Secret token;
  /// Both may be empty, since a service token implies them.
  std::string project = {};
  std::string config = {};
};

/// Every secret of the config, with references among them expanded. One request, since Doppler
/// limits how many a token may make in a minute.
std::map<std::string, Secret> download_secrets(const Settings& settings, HttpTransport& http,
                                               Clock& clock);

}  // namespace slipway::doppler
