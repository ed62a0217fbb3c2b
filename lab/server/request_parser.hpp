#pragma once

#include <memory>
#include <string>

#include "base/http.hpp"

namespace slipway::lab {

/// Reads one HTTP/1.x request from a stream of bytes.
class RequestParser {
 public:
  enum class Progress { needs_more, has_header, complete, malformed, too_large };

  RequestParser(Bytes header_limit, Bytes body_limit);
  ~RequestParser();

  /// Takes what it can use from the front of the buffer. Stops once at the end of the header.
  Progress feed(std::string& buffer);

  // These need the header.
  [[nodiscard]] bool is_chunked() const;
  [[nodiscard]] bool wants_keep_alive() const;
  /// Without the body, and with the target as its `url`.
  [[nodiscard]] HttpRequest header() const;
  std::string take_body();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// "Not Found" for 404.
std::string standard_reason(int status);

}  // namespace slipway::lab
