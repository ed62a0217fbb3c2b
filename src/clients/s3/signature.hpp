#pragma once

#include <string>

#include "base/http.hpp"

namespace slipway::s3 {

struct Credentials {
  Secret access_key;
  Secret secret_key;
  /// Empty unless the keys are temporary.
  Secret session_token = {};
};

/// Adds the headers of AWS Signature Version 4, which cover the body and every header already
/// there. The URL is signed as it is, so its path and query must be encoded, and the query sorted.
void sign(HttpRequest& request, const Credentials& credentials, const std::string& region,
          Time now);

}  // namespace slipway::s3
