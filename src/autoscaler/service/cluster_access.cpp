#include "autoscaler/service/cluster_access.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/yaml.hpp"

namespace slipway::autoscaler {
namespace {

/// A call that hangs must end while there is still time to renew the lease.
constexpr Duration api_timeout = 5s;
constexpr const char* kubeconfig_hint =
    "write one with `slipway autoscaler kubeconfig CLUSTER -o FILE`";

const Value& entry_named(const Value& config, const std::string& kind, const Value& name) {
  static const Value none;
  for (const Value& entry : config[kind + "s"].items()) {
    if (entry["name"] == name) return entry[kind];
  }
  return none;
}

/// The provider's patches only set and remove keys of built-in kinds, so both types of patch mean
/// the same, and the API server takes half as long over a strategic one. Of the reply, the provider
/// reads only the version.
void make_patch_cheap(HttpRequest& request) {
  for (auto& [name, value] : request.headers) {
    if (name == "Content-Type") value = "application/strategic-merge-patch+json";
    if (name == "Accept")
      value = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json";
  }
}

}  // namespace

std::unique_ptr<ClusterAccess> ClusterAccess::from_service_account(HttpTransport& http,
                                                                   const std::string& folder,
                                                                   const Environment& environment) {
  const auto host = environment.find("KUBERNETES_SERVICE_HOST");
  const auto port = environment.find("KUBERNETES_SERVICE_PORT");
  if (host == environment.end() || port == environment.end()) {
    throw Error(ErrorKind::bad_input,
                "this is not a pod: KUBERNETES_SERVICE_HOST or _PORT is not set",
                fmt::format("outside the cluster, use --kubeconfig; {}", kubeconfig_hint));
  }
  // The kubelet replaces the token before it expires, so it is read for each call.
  const auto token = [path = join_path(folder, "token")] {
    return Secret(std::string(trim(read_file(path))));
  };
  return std::make_unique<ClusterAccess>(
      http, fmt::format("https://{}:{}", host->second, port->second),
      TlsSettings{.ca = read_file(join_path(folder, "ca.crt"))}, token);
}

std::unique_ptr<ClusterAccess> ClusterAccess::from_kubeconfig(HttpTransport& http,
                                                              const std::string& path) {
  const auto text = read_text_file_if_present(path);
  if (!text)
    throw Error(ErrorKind::bad_input, fmt::format("{} does not exist", path), kubeconfig_hint);
  const Value config = parse_yaml(*text, {.file = path});
  const Value& context = entry_named(config, "context", config["current-context"]);
  const Value& cluster = entry_named(config, "cluster", context["cluster"]);
  const Value& user = entry_named(config, "user", context["user"]);
  const auto inline_data = [](const Value& field) {
    return base64_decode(field.text()).value_or("");
  };
  const TlsSettings tls{.ca = inline_data(cluster["certificate-authority-data"]),
                        .client_certificate = inline_data(user["client-certificate-data"]),
                        .client_key = Secret(inline_data(user["client-key-data"]))};
  const Secret token(user["token"].text());
  const auto server = Url::parse(cluster["server"].text());
  if (!server || server->scheme != "https" || tls.ca.empty() ||
      (tls.client_key.empty() && token.empty())) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format(
            "the current context of {} lacks an https server, or its CA or credentials inline",
            path),
        kubeconfig_hint);
  }
  return std::make_unique<ClusterAccess>(http, server->origin(), tls,
                                         [token] { return Secret(token); });
}

ClusterAccess::ClusterAccess(HttpTransport& http, const std::string& server, TlsSettings tls,
                             std::function<Secret()> token)
    : http_(http),
      token_(std::move(token)),
      client_(*this, [server] { return std::vector{server}; }, std::move(tls)) {}

HttpResponse ClusterAccess::send(const HttpRequest& request) {
  HttpRequest own = request;
  own.timeout = std::min(own.timeout, api_timeout);
  if (own.method == "PATCH") make_patch_cheap(own);
  if (const Secret token = token_(); !token.empty())
    own.headers.emplace_back("Authorization", "Bearer " + token.reveal());
  return http_.send(own);
}

}  // namespace slipway::autoscaler
