#pragma once

#include <array>
#include <cstdio>
#include <memory>

#include <curl/curl.h>

#include "base/http.hpp"
#include "transport/tls_check.hpp"

namespace slipway::transport {

/// One request and its response on a libcurl handle.
class Exchange {
 public:
  Exchange(CURL* handle, const HttpRequest& request);
  HttpResponse perform(const TlsCheck& tls);

 private:
  struct Callbacks;
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
    void operator()(curl_slist* list) const { curl_slist_free_all(list); }
  };

  void set_body();
  void set_headers();
  [[noreturn]] void fail(CURLcode code, const TlsCheck& tls) const;

  CURL* handle_;
  const HttpRequest& request_;
  HttpResponse response_;
  std::string_view unsent_head_;
  std::string_view unsent_tail_;
  std::unique_ptr<std::FILE, Closer> upload_;
  std::unique_ptr<std::FILE, Closer> download_;
  std::unique_ptr<curl_slist, Closer> headers_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  bool may_have_sent_ = false;
  bool is_too_large_ = false;
};

}  // namespace slipway::transport
