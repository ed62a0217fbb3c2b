#pragma once

#include <array>
#include <cstdio>
#include <memory>

#include <curl/curl.h>

#include "base/http.hpp"
#include "transport/reply_limits.hpp"
#include "transport/tls_check.hpp"

namespace slipway::transport {

/// One request and its response on a libcurl handle.
class Exchange {
 public:
  Exchange(CURL* handle, const HttpRequest& request, const ReplyLimits& limits);
  HttpResponse perform(const TlsCheck& tls);

 private:
  struct Callbacks;
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
    void operator()(curl_slist* list) const { curl_slist_free_all(list); }
  };

  /// Adds to the count, and says whether that is still within the limit.
  bool admit(Bytes& count, std::size_t size, Bytes limit);
  [[nodiscard]] Bytes body_limit() const;
  void set_body();
  void set_headers();
  [[noreturn]] void fail(CURLcode code, const TlsCheck& tls) const;

  CURL* handle_;
  const HttpRequest& request_;
  const ReplyLimits& limits_;
  HttpResponse response_;
  Bytes header_bytes_ = 0;
  Bytes body_bytes_ = 0;
  std::string_view unsent_head_;
  std::string_view unsent_tail_;
  std::unique_ptr<std::FILE, Closer> upload_;
  std::unique_ptr<std::FILE, Closer> download_;
  std::unique_ptr<curl_slist, Closer> headers_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  bool may_have_sent_ = false;
  /// The limit that the reply went past, or 0.
  Bytes exceeded_ = 0;
};

}  // namespace slipway::transport
