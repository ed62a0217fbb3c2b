#include "lab/process/http_client.hpp"

#include <array>

#include <curl/curl.h>
#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::lab {
namespace {

struct Exchange {
  const HttpClient::Receiver& receiver;
  HttpResponse response = {};
  bool has_hung_up = false;

  bool deliver(std::string_view piece) {
    has_hung_up = has_hung_up || !receiver(piece);
    return !has_hung_up;
  }
};

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* exchange) {
  return static_cast<Exchange*>(exchange)->deliver({data, size}) ? size : 0;
}

int on_progress(void* exchange, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Exchange*>(exchange)->deliver({}) ? 0 : 1;
}

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* exchange) {
  HttpResponse& response = static_cast<Exchange*>(exchange)->response;
  const std::string_view line = trim({data, size});
  if (line.starts_with("HTTP/")) {
    constexpr std::size_t reason_offset = std::string_view("HTTP/1.1 200 ").size();
    response = {.reason = std::string(line.substr(std::min(reason_offset, line.size())))};
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    response.headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  return size;
}

void set_blob(CURL* curl, CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) curl_easy_setopt(curl, option, &blob);
}

void set_tls(CURL* curl, const TlsSettings& tls) {
  set_blob(curl, CURLOPT_CAINFO_BLOB, tls.ca);
  set_blob(curl, CURLOPT_SSLCERT_BLOB, tls.client_certificate);
  set_blob(curl, CURLOPT_SSLKEY_BLOB, tls.client_key.reveal());
  if (!tls.ca.empty() || tls.insecure) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  // A resumed session shows the certificate of its first handshake, hiding a server's new one.
  curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, tls.insecure ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, tls.insecure ? 0L : 2L);
}

TransportError::Cause cause_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return TransportError::Cause::unreachable;
    case CURLE_PEER_FAILED_VERIFICATION:
      return TransportError::Cause::untrusted;
    default:
      return TransportError::Cause::interrupted;
  }
}

}  // namespace

HttpClient::HttpClient(std::string socket)
    : socket_(std::move(socket)), handle_(curl_easy_init(), curl_easy_cleanup) {
  if (!handle_) throw Error("cannot start libcurl");
}

HttpResponse HttpClient::send(const HttpRequest& request) {
  std::string body;
  HttpResponse response = stream(request, [&](std::string_view piece) {
    body += piece;
    return true;
  });
  response.body = std::move(body);
  return response;
}

HttpResponse HttpClient::stream(const HttpRequest& request, const Receiver& receiver) {
  const std::lock_guard lock(mutex_);
  CURL* curl = handle_.get();
  curl_easy_reset(curl);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : request.headers) {
    curl_slist_append(headers.get(), (name + ": " + value).c_str());
  }
  Exchange exchange{receiver};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!socket_.empty()) curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket_.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  set_tls(curl, request.tls);

  const CURLcode code = curl_easy_perform(curl);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  // The handle outlives the locals that its options point to.
  curl_easy_reset(curl);
  if (code != CURLE_OK && !exchange.has_hung_up) {
    throw TransportError(cause_of(code),
                         fmt::format("{} {}: {}", request.method, request.url,
                                     detail[0] != 0 ? detail.data() : curl_easy_strerror(code)));
  }
  exchange.response.status = static_cast<int>(status);
  return exchange.response;
}

}  // namespace slipway::lab
