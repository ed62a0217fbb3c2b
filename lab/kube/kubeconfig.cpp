#include "lab/kube/kubeconfig.hpp"

#include "base/encoding.hpp"

namespace slipway::lab::kube {

Value kubeconfig(const std::string& cluster, const std::string& user, const std::string& server,
                 const TlsSettings& tls) {
  const auto named = [](const std::string& name, const char* key, const Value& content) {
    return Value::list({Value::map({{"name", name}, {key, content}})});
  };
  const Value place =
      Value::map({{"server", server}, {"certificate-authority-data", base64_encode(tls.ca)}});
  const Value login =
      Value::map({{"client-certificate-data", base64_encode(tls.client_certificate)},
                  {"client-key-data", base64_encode(tls.client_key.reveal())}});
  const Value context =
      Value::map({{"cluster", cluster}, {"namespace", "default"}, {"user", user}});
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Config"},
                     {"clusters", named(cluster, "cluster", place)},
                     {"users", named(user, "user", login)},
                     {"contexts", named(user, "context", context)},
                     {"current-context", user}});
}

}  // namespace slipway::lab::kube
