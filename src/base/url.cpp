#include "base/url.hpp"

#include <algorithm>
#include <cctype>
#include <memory>

#include <curl/curl.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

int default_port(const std::string& scheme) { return scheme == "https" ? 443 : 80; }

}  // namespace

std::optional<HostPort> HostPort::parse(std::string_view text) {
  // libcurl would also take credentials, a path, escapes and an empty port.
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(".-_:[]").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(text, is_plain) || text.ends_with(':')) return std::nullopt;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const std::string whole = "http://" + std::string(text);
  if (curl_url_set(url.get(), CURLUPART_URL, whole.c_str(), 0) != CURLUE_OK) return std::nullopt;
  // Its own host is not used, since it makes 8.0.0.1 of 010.0.0.1.
  char* digits = nullptr;
  if (curl_url_get(url.get(), CURLUPART_PORT, &digits, 0) != CURLUE_OK)
    return HostPort{std::string(text)};
  const auto port = static_cast<int>(parse_int(digits).value_or(0));
  curl_free(digits);
  if (port == 0) return std::nullopt;
  return HostPort{std::string(text.substr(0, text.rfind(':'))), port};
}

std::optional<Url> Url::parse(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  const auto is_forbidden = [](unsigned char c) { return c <= ' ' || c == 0x7F || c == '#'; };
  if (scheme_end == std::string_view::npos || std::ranges::any_of(text, is_forbidden)) {
    return std::nullopt;
  }
  Url url;
  url.scheme = to_lower(text.substr(0, scheme_end));
  if (url.scheme != "http" && url.scheme != "https") return std::nullopt;
  text.remove_prefix(scheme_end + 3);
  if (const std::size_t mark = text.find('?'); mark != std::string_view::npos) {
    url.query = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    url.path = text.substr(slash);
    text = text.substr(0, slash);
  }
  const auto server = HostPort::parse(text);
  if (!server) return std::nullopt;
  url.host = to_lower(server->host);
  url.port = server->port.value_or(default_port(url.scheme));
  return url;
}

std::string Url::authority() const {
  return port == default_port(scheme) ? host : host + ":" + std::to_string(port);
}

std::string Url::origin() const { return scheme + "://" + authority(); }

std::string encode_parameters(const Parameters& parameters) {
  std::string text;
  for (const auto& [key, value] : parameters) {
    if (!text.empty()) text += '&';
    text += percent_encode(key) + "=" + percent_encode(value);
  }
  return text;
}

Parameters decode_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& pair : split(replace_all(text, "+", " "), '&')) {
    const std::size_t equals = pair.find('=');
    parameters.emplace_back(
        percent_decode(pair.substr(0, equals)),
        equals == std::string::npos ? "" : percent_decode(pair.substr(equals + 1)));
  }
  return parameters;
}

}  // namespace slipway
