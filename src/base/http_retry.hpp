#pragma once

#include "base/http.hpp"

namespace slipway {

/// Sends again, a few times and for seconds at most, what is safe to repeat: any request that was
/// throttled, and a GET that was cut off or met a server's fault. Returns the last answer.
HttpResponse send_with_retries(HttpTransport& http, Clock& clock, const HttpRequest& request);

/// `transient` for a status that the same request may not get later, else `failed`.
ErrorKind kind_of_status(int status);

}  // namespace slipway
