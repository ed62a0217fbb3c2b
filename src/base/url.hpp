#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace slipway {

/// `host` or `host:port`. An IPv6 host has its brackets.
struct HostPort {
  /// As written.
  std::string host;
  std::optional<int> port = {};

  static std::optional<HostPort> parse(std::string_view text);
};

/// An http or https URL without credentials or a fragment. Path and query stay percent-encoded.
struct Url {
  std::string scheme;
  std::string host;
  /// The scheme's own when the text names none.
  int port = 0;
  std::string path;
  std::string query;

  static std::optional<Url> parse(std::string_view text);
  /// The host, with the port unless it is the scheme's own.
  [[nodiscard]] std::string authority() const;
  /// `scheme://authority`.
  [[nodiscard]] std::string origin() const;
};

/// Ordered, and a key may repeat.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// For a query string or a form body.
std::string encode_parameters(const Parameters& parameters);
Parameters decode_parameters(std::string_view text);

}  // namespace slipway
