// External Secrets, reading Vault or Doppler, and the Doppler operator.

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

constexpr const char* eso_version = "external-secrets.io/v1";
constexpr const char* doppler_home = "doppler-operator-system";

Value exchange_json(const Pass& pass, const HttpRequest& request) {
  const HttpResponse response = pass.outside.network.send(request);
  if (response.ok()) return try_parse_json(response.body);
  throw Error(fmt::format("{} {}: Code: {}. {}", request.method, request.url, response.status,
                          printable(trim(response.body))));
}

Value doppler_secrets(const Pass& pass, const std::string& token, const Value& scope) {
  Parameters query = {{"format", "json"}};
  for (const char* key : {"project", "config"}) {
    if (scope.contains(key)) query.emplace_back(key, scope[key].text());
  }
  return exchange_json(pass, {.url = "https://api.doppler.com/v3/configs/config/secrets/download?" +
                                     encode_parameters(query),
                              .headers = {{"Authorization", "Bearer " + token}}});
}

/// Makes `secret` hold exactly those keys.
void write_secret(const Pass& pass, Value secret, const Value& data, const char* manager) {
  secret.set("data", Value::map());
  for (const Value::Entry& entry : data.entries()) {
    secret.at("data").set(entry.key, base64_encode(entry.value.text()));
  }
  pass.cluster.apply(secret, manager);
}

/// A SecretStore or ClusterSecretStore that has logged in. Everything throws Error.
class Store {
 public:
  Store(const Pass& pass, const Value& store)
      : pass_(pass), store_(store), vault_(store["spec"]["provider"]["vault"]) {
    const Value& doppler = store["spec"]["provider"]["doppler"];
    if (!doppler.is_null()) {
      const std::string token = secret_at(doppler["auth"]["secretRef"]["dopplerToken"]);
      everything_ = doppler_secrets(pass, token, doppler);
    } else if (vault_["auth"].contains("kubernetes")) {
      log_in(vault_["auth"]["kubernetes"]);
    } else if (vault_["auth"].contains("tokenSecretRef")) {
      token_ = secret_at(vault_["auth"]["tokenSecretRef"]);
    } else {
      throw Error("the lab's external-secrets knows only Doppler, and Vault by account or token");
    }
  }

  /// A map from Vault; text from Doppler.
  [[nodiscard]] Value read(const std::string& key) const {
    if (vault_.is_null()) return everything_[key];
    const bool is_versioned = vault_["version"] != "v1";
    const Value reply = call(
        "GET", fmt::format("{}/{}{}", vault_["path"].text(), is_versioned ? "data/" : "", key));
    return is_versioned ? reply["data"]["data"] : reply["data"];
  }

 private:
  [[nodiscard]] std::string namespace_for(const Value& reference) const {
    if (!namespace_of(store_).empty()) return namespace_of(store_);
    if (!reference.contains("namespace")) throw Error("cluster scope requires namespace");
    return reference["namespace"].text();
  }

  [[nodiscard]] std::string secret_at(const Value& reference) const {
    const std::string& name = reference["name"].text();
    std::string text =
        pass_.cluster.secret(namespace_for(reference), name, reference["key"].text());
    if (text.empty()) throw Error(fmt::format(R"(cannot get Kubernetes secret "{}")", name));
    return text;
  }

  void log_in(const Value& auth) {
    const Value& account = auth["serviceAccountRef"];
    Value request =
        Value::map({{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}});
    request.at("spec").set("expirationSeconds", 600).set("audiences", account["audiences"]);
    const kube::ApiReply reply =
        pass_.cluster.api().send({"POST",
                                  fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token",
                                              percent_encode(namespace_for(account)),
                                              percent_encode(account["name"].text())),
                                  {},
                                  request});
    if (reply.status >= 300) throw Error(reply.body["message"].text());
    const std::string mount = auth.contains("mountPath") ? auth["mountPath"].text() : "kubernetes";
    const Value login =
        Value::map({{"role", auth["role"]}, {"jwt", reply.body["status"]["token"]}});
    token_ = call("PUT", "auth/" + mount + "/login", to_json(login))["auth"]["client_token"].text();
  }

  [[nodiscard]] Value call(const char* method, const std::string& path,
                           std::string body = {}) const {
    HttpRequest request{
        .method = method,
        .url = vault_["server"].text() + "/v1/" + replace_all(percent_encode(path), "%2F", "/"),
        .body = std::move(body),
        .tls = {.ca = base64_decode(vault_["caBundle"].text()).value_or("")}};
    if (!token_.empty()) request.headers.emplace_back("X-Vault-Token", token_);
    if (vault_.contains("namespace")) {
      request.headers.emplace_back("X-Vault-Namespace", vault_["namespace"].text());
    }
    return exchange_json(pass_, request);
  }

  const Pass& pass_;
  const Value& store_;
  const Value& vault_;
  std::string token_;
  Value everything_;
};

/// Knows only `{{ .key }}`.
Value fill_template(const Value& texts, const Value& data) {
  Value filled;
  for (const Value::Entry& entry : texts.entries()) {
    std::string text = entry.value.text();
    for (const Value::Entry& known : data.entries()) {
      text = replace_all(text, "{{ ." + known.key + " }}", known.value.text());
    }
    filled.set(entry.key, text);
  }
  return filled;
}

void sync_external_secret(const Pass& pass, const Value& object) {
  const Value& spec = object["spec"];
  const Value& reference = spec["secretStoreRef"];
  const std::string kind = reference.contains("kind") ? reference["kind"].text() : "SecretStore";
  const Value& found =
      pass.cluster.find({eso_version, kind, namespace_of(object), reference["name"].text()});
  if (!kube::is_ready(found)) {
    throw Error(fmt::format(R"({} "{}" is not ready)", kind, reference["name"].text()));
  }
  const auto admits = [&](const Value& condition) {
    return is_one_of(namespace_of(object), condition["namespaces"].to_strings());
  };
  if (const Value& conditions = found["spec"]["conditions"];
      !conditions.empty() && std::ranges::none_of(conditions.items(), admits)) {
    throw Error(fmt::format(
        R"(using cluster store "{}" is not allowed from namespace "{}": denied by spec.condition)",
        name_of(found), namespace_of(object)));
  }
  const Store store(pass, found);
  Value data;
  for (const Value& source : spec["dataFrom"].items()) {
    kube::merge_patch(data, store.read(source["extract"]["key"].text()));
  }
  for (const Value& item : spec["data"].items()) {
    const Value& remote = item["remoteRef"];
    const Value whole = store.read(remote["key"].text());
    const Value& part = remote.contains("property") ? whole[remote["property"].text()] : whole;
    if (part.is_null()) throw Error("Secret does not exist: " + remote["key"].text());
    data.set(item["secretKey"].text(), part.is_scalar() ? part.text() : to_json(part));
  }
  const Value& shape = spec["target"]["template"];
  Value secret = kube::new_object(
      "v1", "Secret", namespace_of(object),
      spec["target"].contains("name") ? spec["target"]["name"].text() : name_of(object));
  if (shape.contains("metadata")) kube::merge_patch(secret.at("metadata"), shape["metadata"]);
  if (shape.contains("type")) secret.set("type", shape["type"]);
  if (spec["target"]["creationPolicy"] != "Orphan") kube::set_owner(secret, object);
  write_secret(pass, secret, shape.contains("data") ? fill_template(shape["data"], data) : data,
               "external-secrets");
}

void sync_doppler_secret(const Pass& pass, const Value& object) {
  const Value& spec = object["spec"];
  const auto namespace_in = [&](const char* key) {
    const std::string& stated = spec[key]["namespace"].text();
    if (stated.empty() || stated == namespace_of(object)) return namespace_of(object);
    if (namespace_of(object) == doppler_home) return stated;
    throw Error("cross-namespace references are allowed only from " + std::string(doppler_home));
  };
  const std::string token = pass.cluster.secret(namespace_in("tokenSecret"),
                                                spec["tokenSecret"]["name"].text(), "serviceToken");
  if (token.empty()) throw Error("Failed to load Doppler Token");
  const Value everything = doppler_secrets(pass, token, spec);
  Value data;
  for (const Value::Entry& entry : everything.entries()) {
    if (!spec["secrets"].empty() && !is_one_of(entry.key, spec["secrets"].to_strings())) continue;
    const std::string& renamed = spec["processors"][entry.key]["asName"].text();
    data.set(renamed.empty() ? entry.key : renamed, entry.value);
  }
  Value secret = kube::new_object("v1", "Secret", namespace_in("managedSecret"),
                                  spec["managedSecret"]["name"].text());
  if (spec["managedSecret"].contains("labels")) {
    secret.at("metadata").set("labels", spec["managedSecret"]["labels"]);
  }
  write_secret(pass, secret, data, "doppler-operator");
}

class SecretOperators final : public Program {
 public:
  void run(const Pass& pass) override {
    if (pass.running("external-secrets") != nullptr) {
      for (const char* kind : {"ClusterSecretStore", "SecretStore"}) {
        for (const Value& store : pass.cluster.all(eso_version, kind)) {
          attempt(pass, store, 5min, {"Ready", "Valid", "InvalidProviderConfig"},
                  [&] { const Store checked(pass, store); });
        }
      }
      for (const Value& object : pass.cluster.all(eso_version, "ExternalSecret")) {
        attempt(pass, object, inside::go_duration(object["spec"]["refreshInterval"], 1h),
                {"Ready", "SecretSynced", "SecretSyncedError"},
                [&] { sync_external_secret(pass, object); });
      }
    }
    if (pass.running("doppler-operator-controller-manager") == nullptr) return;
    for (const Value& object : pass.cluster.all("secrets.doppler.com/v1alpha1", "DopplerSecret")) {
      attempt(pass, object, 1min, {"secrets.doppler.com/SecretSyncReady", "OK", "Error"},
              [&] { sync_doppler_secret(pass, object); });
    }
  }

 private:
  struct Wording {
    const char* condition;
    const char* success;
    const char* failure;
  };

  void attempt(const Pass& pass, const Value& object, Duration period, const Wording& words,
               const std::function<void()>& work) {
    const std::string state =
        object["metadata"]["generation"].text() + annotation_of(object, "force-sync");
    if (!timers_.is_due(pass, object, state, period)) return;
    try {
      work();
      pass.report(object, {words.condition, "True", words.success});
    } catch (const Error& error) {
      timers_.retry_in(pass, object, 30s);
      pass.report(object, {words.condition, "False", words.failure, error.what()});
    }
  }

  inside::Timers timers_;
};

}  // namespace

std::unique_ptr<Program> make_secret_operators() { return std::make_unique<SecretOperators>(); }

}  // namespace slipway::lab::programs
