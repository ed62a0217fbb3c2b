#include "transport/exchange.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::transport {
namespace {

constexpr Bytes largest_headers = 256 * kib;
constexpr Duration connect_timeout = 8s;
/// Proxmox closes a connection idle for 5 s, and a write that races the close may be lost.
constexpr long longest_idle_seconds = 2;

std::size_t take(std::string_view& source, char* buffer, std::size_t room) {
  const std::size_t count = source.copy(buffer, room);
  source.remove_prefix(count);
  return count;
}

}  // namespace

struct Exchange::Callbacks {
  static Exchange& self(void* argument) { return *static_cast<Exchange*>(argument); }

  /// libcurl would silently send again when a reused connection dies; for a write only the caller
  /// can judge that.
  static int before_sending(void* argument, char* /*server*/, char* /*local*/, int /*port*/,
                            int /*local_port*/) {
    Exchange& exchange = self(argument);
    if (exchange.may_have_sent_ && exchange.request_.method != "GET") return CURL_PREREQFUNC_ABORT;
    exchange.may_have_sent_ = true;
    return CURL_PREREQFUNC_OK;
  }

  static std::size_t read(char* buffer, std::size_t /*one*/, std::size_t room, void* argument) {
    Exchange& exchange = self(argument);
    if (!exchange.unsent_head_.empty()) return take(exchange.unsent_head_, buffer, room);
    if (exchange.upload_) {
      if (const std::size_t count = std::fread(buffer, 1, room, exchange.upload_.get()))
        return count;
      if (std::ferror(exchange.upload_.get()) != 0) return CURL_READFUNC_ABORT;
    }
    return take(exchange.unsent_tail_, buffer, room);
  }

  static std::size_t header(char* data, std::size_t /*one*/, std::size_t size, void* argument) {
    Exchange& exchange = self(argument);
    if (!exchange.admit(exchange.header_bytes_, size, largest_headers)) return 0;
    HttpResponse& response = exchange.response_;
    const std::string_view line = trim({data, size});
    if (line.starts_with("HTTP/")) {
      const std::string_view rest = trim(line.substr(std::min(line.find(' '), line.size())));
      response = {.status = static_cast<int>(parse_int(rest.substr(0, 3)).value_or(0)),
                  .reason = std::string(trim(rest.substr(std::min<std::size_t>(3, rest.size()))))};
      // MinIO hangs up unannounced on a PUT that it refuses, which would cost the next write.
      if (response.status >= 400 && exchange.request_.method == "PUT") {
        curl_easy_setopt(exchange.handle_, CURLOPT_FORBID_REUSE, 1L);
      }
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      response.headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
    return size;
  }

  static std::size_t write(char* data, std::size_t /*one*/, std::size_t size, void* argument) {
    Exchange& exchange = self(argument);
    if (!exchange.admit(exchange.body_bytes_, size, exchange.body_limit())) return 0;
    if (exchange.download_ && exchange.response_.status == 200) {
      return std::fwrite(data, 1, size, exchange.download_.get());
    }
    exchange.response_.body.append(data, size);
    return size;
  }

  static int progress(void* argument, curl_off_t download_total, curl_off_t downloaded,
                      curl_off_t upload_total, curl_off_t uploaded) {
    const auto& report = self(argument).request_.on_progress;
    const bool goes_on =
        upload_total > 0 ? report(uploaded, upload_total) : report(downloaded, download_total);
    return goes_on ? 0 : 1;
  }
};

Exchange::Exchange(CURL* handle, const HttpRequest& request, const ReplyLimits& limits)
    : handle_(handle),
      request_(request),
      limits_(limits),
      unsent_head_(request.body),
      unsent_tail_(request.body_tail) {
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  // The reason phrase exists only in HTTP/1.
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "slipway");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, error_text_.data());
  curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, longest_idle_seconds);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<long>(std::min(connect_timeout, request.timeout).count()));
  curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, &Callbacks::before_sending);
  curl_easy_setopt(handle, CURLOPT_PREREQDATA, this);
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, &Callbacks::header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, &Callbacks::write);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
  if (request.on_progress) {
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, &Callbacks::progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, this);
  }
  if (request.body_file.empty() && request.download_to.empty()) {
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  } else {
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.timeout / 1s));
  }
  if (!request.download_to.empty()) {
    download_.reset(std::fopen(request.download_to.c_str(), "wbe"));
    if (!download_) throw_system_error("write", request.download_to);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, 10L);
    if (request.url.starts_with("https:")) {
      curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS_STR, "https");
    }
  }
  set_body();
  set_headers();
}

bool Exchange::admit(Bytes& count, std::size_t size, Bytes limit) {
  count += static_cast<Bytes>(size);
  if (count > limit) exceeded_ = limit;
  return count <= limit;
}

Bytes Exchange::body_limit() const {
  if (response_.status != 200) return limits_.document;
  if (download_) return limits_.download;
  const bool is_object = find_header(request_.headers, "Accept") == "application/octet-stream";
  return is_object ? limits_.object : limits_.document;
}

void Exchange::set_body() {
  if (request_.method == "HEAD") curl_easy_setopt(handle_, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(handle_, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  auto size = static_cast<curl_off_t>(request_.body.size() + request_.body_tail.size());
  if (!request_.body_file.empty()) {
    upload_.reset(std::fopen(request_.body_file.c_str(), "rbe"));
    struct stat info{};
    if (!upload_ || ::fstat(::fileno(upload_.get()), &info) != 0) {
      throw_system_error("read", request_.body_file);
    }
    size += info.st_size;
  }
  if (size == 0 && is_one_of(request_.method, {"GET", "HEAD", "DELETE"})) return;
  curl_easy_setopt(handle_, CURLOPT_UPLOAD, 1L);
  curl_easy_setopt(handle_, CURLOPT_INFILESIZE_LARGE, size);
  curl_easy_setopt(handle_, CURLOPT_READFUNCTION, &Callbacks::read);
  curl_easy_setopt(handle_, CURLOPT_READDATA, this);
}

void Exchange::set_headers() {
  // Proxmox never answers "Expect: 100-continue".
  headers_.reset(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : request_.headers) {
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw Error(fmt::format("the value for the {} header holds a line break or a NUL", name),
                  "check the token or key for a stray new line");
    }
    curl_slist_append(headers_.get(), fmt::format("{}: {}", name, value).c_str());
  }
  curl_easy_setopt(handle_, CURLOPT_HTTPHEADER, headers_.get());
}

HttpResponse Exchange::perform(const TlsCheck& tls) {
  const CURLcode code = curl_easy_perform(handle_);
  if (download_ && (std::ferror(download_.get()) != 0 || std::fflush(download_.get()) != 0)) {
    throw_system_error("write", request_.download_to);
  }
  // A server may refuse an upload and hang up without reading it; its answer is still the answer.
  const bool was_refused = response_.status >= 400 && exceeded_ == 0 && code != CURLE_OK &&
                           code != CURLE_ABORTED_BY_CALLBACK && may_have_sent_;
  if (code != CURLE_OK && !was_refused) fail(code, tls);
  return std::move(response_);
}

void Exchange::fail(CURLcode code, const TlsCheck& tls) const {
  const auto url = Url::parse(request_.url);
  const std::string origin = url ? url->origin() : "the server";
  const std::string cause =
      printable(error_text_.front() != '\0' ? error_text_.data() : curl_easy_strerror(code));
  if (code == CURLE_PEER_FAILED_VERIFICATION) throw tls.refusal(origin, cause);
  if (exceeded_ > 0) {
    throw Error(
        fmt::format("the reply from {} is larger than {}", origin, describe_size(exceeded_)),
        "check that this is the right server, and what lies between here and it");
  }
  if (code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM) {
    throw Error(fmt::format("cannot set up TLS for {}: {}", origin, cause),
                "check the `tls` key and SSL_CERT_FILE");
  }
  if (!may_have_sent_) {
    long number = 0;
    if (code == CURLE_COULDNT_CONNECT) curl_easy_getinfo(handle_, CURLINFO_OS_ERRNO, &number);
    const std::string message = fmt::format(
        "cannot reach {}: {}", origin,
        number != 0 ? std::generic_category().message(static_cast<int>(number)) : cause);
    if (number == ECONNREFUSED) throw TransportError::closed_port(message);
    throw TransportError(TransportError::Cause::unreachable, message);
  }
  throw TransportError(TransportError::Cause::interrupted,
                       fmt::format("no answer from {}: {}", origin, cause));
}

}  // namespace slipway::transport
