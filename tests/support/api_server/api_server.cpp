#include "tests/support/api_server/api_server.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/yaml.hpp"
#include "pki/certificate.hpp"
#include "tests/support/paths.hpp"

namespace slipway::test {

ApiServer::ApiServer()
    : config_(make_config()), plane_(programs_, options_, endpoints_, config_, "") {
  await([&] { return plane_.is_etcd_ready(); });
  plane_.write_certificate({});
  plane_.start_api_server();
  await([&] { return plane_.is_api_ready(); });
}

void ApiServer::await(const std::function<bool()>& holds) {
  const Duration deadline = clock_.elapsed() + 5min;
  while (!holds()) {
    plane_.check_running();
    if (clock_.elapsed() > deadline) throw Error("the API server did not get there in time");
    clock_.sleep(200ms);
  }
}

void ApiServer::install_crds(const std::string& folder) {
  std::string last;
  for (const std::string& file : list_directory(upstream_path(folder))) {
    if (!file.ends_with(".yaml")) continue;
    for (const Value& crd :
         parse_yaml_documents(read_file(join_path(upstream_path(folder), file)))) {
      if (const std::string refusal = apply(crd, false); !refusal.empty()) throw Error(refusal);
      last = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" +
             crd["metadata"]["name"].text();
    }
  }
  await([&] {
    const Value conditions = send_as("admin", {"GET", last}).body["status"]["conditions"];
    return std::ranges::any_of(conditions.items(), [](const Value& condition) {
      return condition["type"].text() == "Established" && condition["status"].text() == "True";
    });
  });
}

std::string ApiServer::apply(const Value& object, bool dry_run) {
  const lab::kube::Connection send = connection("admin");
  lab::kube::Api api([&](lab::kube::ApiRequest request) {
    if (request.method == "GET") return send(request);
    request.query.emplace_back("fieldValidation", "Strict");
    if (dry_run) request.query.emplace_back("dryRun", "All");
    return send(request);
  });
  try {
    api.apply(object, "test");
    return "";
  } catch (const lab::kube::ApiError& error) {
    return error.what();
  }
}

lab::kube::ApiReply ApiServer::send_as(const std::string& user,
                                       const lab::kube::ApiRequest& request) {
  return connection(user)(request);
}

lab::kube::Connection ApiServer::connection(const std::string& user) {
  return lab::kube::connect(client_, url(), credentials(user));
}

const TlsSettings& ApiServer::credentials(const std::string& user) {
  if (!users_.contains(user)) {
    const pki::Identity identity = pki::issue({config_.ca_certificate, config_.ca_key},
                                              {.subject = {user, {"system:masters"}},
                                               .usage = pki::Usage::client,
                                               .validity = pki::valid_for(clock_.now(), 24h)});
    users_[user] = {.ca = config_.ca_certificate,
                    .client_certificate = identity.certificate,
                    .client_key = identity.key};
  }
  return users_[user];
}

lab::kube::ClusterConfig ApiServer::make_config() const {
  const pki::Identity ca = pki::create_ca({"", {"kubernetes"}}, pki::KeyType::p256,
                                          pki::valid_for(clock_.now(), pki::one_year));
  return {.name = "schemas",
          .endpoint = endpoints_.api_url(),
          .ca_certificate = ca.certificate,
          .ca_key = pki::to_talos_pem(ca.key),
          .service_account_key = pki::to_talos_pem(pki::generate_key(pki::KeyType::p256))};
}

}  // namespace slipway::test
