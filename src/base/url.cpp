#include "base/url.hpp"

#include <algorithm>
#include <cctype>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

int default_port(const std::string& scheme) { return scheme == "https" ? 443 : 80; }

bool is_host(std::string_view host) {
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (is_ipv6) host = host.substr(1, host.size() - 2);
  return !host.empty() && std::ranges::all_of(host, [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || (is_ipv6 && c == ':');
  });
}

}  // namespace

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
  url.port = default_port(url.scheme);
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && !text.ends_with(']')) {
    const auto port = parse_int(text.substr(colon + 1));
    if (!port || *port < 1 || *port > 65535) return std::nullopt;
    url.port = static_cast<int>(*port);
    text = text.substr(0, colon);
  }
  if (!is_host(text)) return std::nullopt;
  url.host = to_lower(text);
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
