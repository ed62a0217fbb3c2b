#include <algorithm>

#include <fmt/core.h>

#include "base/masking.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "clients/talos/call.hpp"

namespace slipway::talos {
namespace {

constexpr auto none = std::string::npos;

std::vector<Value> try_parse_yaml(std::string_view text) {
  try {
    return parse_yaml_documents(text);
  } catch (const Error&) {
    return {};
  }
}

void collect_paths(const Value& value, const std::string& path, std::vector<std::string>& paths) {
  for (const auto& item : value.items()) collect_paths(item, path, paths);
  for (const auto& entry : value.entries()) {
    collect_paths(entry.value, path.empty() ? entry.key : path + "." + entry.key, paths);
  }
  if (value.empty() && !path.empty() && !is_one_of(path, paths)) paths.push_back(path);
}

/// Talos lists unknown keys as YAML, values and all.
std::string name_unknown_keys(std::string text) {
  constexpr std::string_view marker = "unknown keys found during decoding:";
  const auto at = text.find(marker);
  if (at == none) return text;
  std::vector<std::string> paths;
  for (const auto& document : try_parse_yaml(text.substr(at + marker.size()))) {
    collect_paths(document, "", paths);
  }
  return text.substr(0, at + marker.size()) + " " + join(paths, ", ");
}

/// Go's YAML reader shows the start of a value of the wrong type between backticks.
std::string mask_excerpts(std::string_view text) {
  std::vector<std::string> parts = split(text, '`');
  for (std::size_t i = 1; i < parts.size(); i += 2) parts[i] = "...";
  return join(parts, "`");
}

void collect_secrets(const Value& value, const KnownSecrets& known, bool is_secret,
                     std::vector<std::string>& secrets) {
  for (const auto& item : value.items()) collect_secrets(item, known, is_secret, secrets);
  for (const auto& entry : value.entries()) {
    collect_secrets(entry.value, known, is_secret || is_sensitive_key(entry.key), secrets);
  }
  if (!is_secret && !known.has(value.text())) return;
  // By line, since a message may quote a file in part or with its line ends escaped.
  for (const auto& line : split(value.text(), '\n')) {
    if (trim(line).size() >= 4) secrets.emplace_back(trim(line));
  }
}

std::string mask_known_secrets(std::string text, const Secret& config) {
  std::vector<std::string> secrets;
  for (const auto& document : try_parse_yaml(config.reveal())) {
    collect_secrets(document, KnownSecrets::noted_in(config.reveal()), false, secrets);
  }
  std::sort(secrets.begin(), secrets.end(),
            [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (const auto& secret : secrets) text = replace_all(text, secret, masked);
  return text;
}

bool is_transient(const RpcResponse& response, bool may_retry_unknown) {
  switch (response.code) {
    case RpcCode::unavailable:
    case RpcCode::deadline_exceeded:
    case RpcCode::cancelled:
    case RpcCode::aborted:
      return true;
    case RpcCode::failed_precondition:
      return !contains(response.error, "control plane node");
    case RpcCode::unknown:
    case RpcCode::internal:
      return may_retry_unknown;
    default:
      return false;
  }
}

std::string hint_for(const RpcResponse& response, bool sent_config) {
  if (response.code == RpcCode::permission_denied || response.code == RpcCode::unauthenticated) {
    return "the node does not grant this to the cluster's admin; check that it is this cluster's";
  }
  if (response.code == RpcCode::unavailable || response.code == RpcCode::deadline_exceeded) {
    return fmt::format("check that the VM runs and that TCP port {} is open to here", api_port);
  }
  const bool is_refusal =
      response.code == RpcCode::invalid_argument || response.code == RpcCode::unknown;
  return sent_config && is_refusal ? "check talos.patches in the fleet file" : "";
}

}  // namespace

std::string scrub(std::string_view text, const Secret& config) {
  constexpr std::size_t longest_text = 64 << 10;
  text = text.substr(0, longest_text);
  for (const std::string_view diff : {"diff:", "\n--- ", "\n@@ "}) {
    text = text.substr(0, text.find(diff));
  }
  const std::string safe = mask_credentials(
      mask_known_secrets(mask_excerpts(name_unknown_keys(std::string(text))), config));
  std::vector<std::string> lines;
  for (const auto& line : split(safe, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return printable(join(lines, " "), 1000);
}

void throw_rpc_error(const std::string& context, const RpcResponse& response,
                     bool may_retry_unknown, const Secret& config) {
  std::string reason = scrub(response.error, config);
  if (reason.empty()) reason = fmt::format("gRPC status {}", static_cast<int>(response.code));
  const std::string message = fmt::format("{}: {}", context, reason);
  if (response.code == RpcCode::invalid_argument &&
      contains(response.error, "can't be applied in immediate mode")) {
    throw RebootRequired(response.code, ErrorKind::failed, message);
  }
  const auto kind =
      is_transient(response, may_retry_unknown) ? ErrorKind::transient : ErrorKind::failed;
  throw RpcError(response.code, kind, message, hint_for(response, !config.empty()));
}

void throw_malformed(const std::string& address) {
  throw RpcError(RpcCode::internal, ErrorKind::failed,
                 fmt::format("the reply from {} is not one of the Talos API", address),
                 "check that the address belongs to a Talos node of a supported version");
}

}  // namespace slipway::talos
