#include "tests/harness/platform/platform.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/process/tools.hpp"
#include "lab/server/http_server.hpp"

namespace slipway::test {
namespace {

HttpResponse vault_refusal(int status, const std::string& why) {
  return {status, "", {}, to_json(Value::map({{"errors", Value::list({why})}}))};
}

}  // namespace

/// Runs after the stand-ins, whenever they do.
class Platform::Ticker final : public lab::kube::Controller {
 public:
  explicit Ticker(Platform& owner) : owner_(owner) {}
  void reconcile(const lab::kube::ControllerContext& /*context*/) override {
    owner_.platform_.tick();
    owner_.route_doors();
  }

 private:
  Platform& owner_;
};

Platform::Platform(World& world)
    : world_(world),
      // With the rest of the world's files, which a test may copy as one.
      remotes_(parent_path(world.environment.at("HOME"))),
      platform_(world.site(), world.surroundings(), world.backend(), world.clock(),
                world.scenario(), {remotes_.path()}),
      mirror_(std::make_unique<lab::HttpServer>(
          lab::Endpoint{},
          [this](const HttpRequest& request) { return platform_.charts().handle(request); })) {
  platform_.charts().add_mirror(mirror_->origin());
  world.backend().add_controller([this] { return std::make_unique<Ticker>(*this); });
  Environment& environment = world.environment;
  environment["PATH"] = lab::tools_directory() + ":" + current_environment()["PATH"];
  environment["SLIPWAY_CHART_MIRROR"] = mirror_->origin();
  environment["no_proxy"] = environment["NO_PROXY"] = "127.0.0.1";
  environment["GIT_ALLOW_PROTOCOL"] = "file";
  environment["GIT_CONFIG_NOSYSTEM"] = "1";
  create_repository();
  if (world.scenario().vault) start_vault();
}

Platform::~Platform() = default;

std::string Platform::git(const Words& arguments) {
  return lab::git::run_git(world_.path("."), arguments);
}

void Platform::push(const std::string& message) {
  git({"add", "--all"});
  git({"commit", "--quiet", "--allow-empty", "--message", message});
  git({"push", "--quiet", "--set-upstream", "origin", "HEAD"});
}

void Platform::create_repository() {
  const Value& gitops = world_.scenario().fleet["gitops"];
  const std::string& url = gitops["repo"].text();
  if (url.empty()) return;
  git({"init", "--quiet", "--template=", "--initial-branch", gitops["revision"].text()});
  write_file(world_.path(".git/info/exclude"), ".slipway/\n.env\n");
  const std::string settings = fmt::format(
      "[user]\nname = operator\nemail = operator@lab.example\n[maintenance]\nauto = false\n"
      "[url \"{}\"]\ninsteadOf = {}\n",
      platform_.git().folder_of(url), url);
  write_file(world_.environment["HOME"] + "/.gitconfig", settings);
  write_file(world_.path(".git/config"), read_file(world_.path(".git/config")) + settings);
  git({"remote", "add", "origin", url});
  platform_.git().mirror(url, world_.path("."));
  push("Describe the fleet");
}

std::optional<std::string> Platform::remote_file(const std::string& path) const {
  const Value& gitops = world_.scenario().fleet["gitops"];
  const std::string& url = gitops["repo"].text();
  const std::string head =
      lab::git::run_git(platform_.git().folder_of(url), {"rev-parse", gitops["revision"].text()});
  const auto tree = platform_.git().read(url, std::string(trim(head)));
  return tree->contains(path) ? std::optional(tree->at(path)) : std::nullopt;
}

void Platform::start_vault() {
  const lab::VaultPlan& plan = *world_.scenario().vault;
  vault_.emplace(lab::VaultOptions{{.tls = false}, plan.token, {{plan.mount, 2}}});
  for (const auto& [path, data] : plan.secrets) vault_->put(plan.mount, path, data);
  world_.surroundings().add("openbao", plan.url, [this](HttpRequest request) {
    const Url url = Url::parse(request.url).value();
    if (url.path.starts_with("/v1/auth/") && url.path.ends_with("/login")) {
      return log_in_to_vault(url.path.substr(4, url.path.size() - 10),
                             try_parse_json(request.body));
    }
    request.url = url.path + (url.query.empty() ? "" : "?" + url.query);
    return vault_->send(request);
  });
}

// Vault cannot dial a cluster that is in this process, so its Kubernetes login is redone here from
// the mount's real settings. The token that results has the role's real policies.
HttpResponse Platform::log_in_to_vault(const std::string& mount, const Value& login) {
  Value config;
  Value role;
  try {
    config = vault_->call("GET", mount + "/config")["data"];
    role = vault_->call("GET", mount + "/role/" + login["role"].text())["data"];
  } catch (const Error&) {
    return vault_refusal(403, "permission denied");
  }
  Value review = Value::map({{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenReview"}});
  review.at("spec").set("token", login["jwt"]);
  const lab::kube::ApiReply reply =
      lab::kube::connect(world_.site(), config["kubernetes_host"].text(),
                         {.ca = config["kubernetes_ca_cert"].text()}, Secret(login["jwt"].text()))(
          {"POST", "/apis/authentication.k8s.io/v1/tokenreviews", {}, review});
  const Words user = split(reply.body["status"]["user"]["username"].text(), ':');
  if (user.size() != 4) return vault_refusal(403, "permission denied");
  if (!is_one_of(user[2], role["bound_service_account_namespaces"].to_strings()) ||
      !is_one_of(user[3], role["bound_service_account_names"].to_strings())) {
    return vault_refusal(403, "service account name not authorized");
  }
  return {.body = to_json(vault_->call("POST", "auth/token/create",
                                       Value::map({{"policies", role["token_policies"]}})))};
}

void Platform::route_doors() {
  const std::vector<lab::inside::Door> doors = platform_.frontage().doors();
  if (doors.empty()) return;
  const std::map<std::string, Ipv4> names = world_.surroundings().names();
  for (const lab::inside::Door& door : doors) {
    Words hosts = {door.address.str()};
    for (const auto& [name, address] : names) {
      if (address == door.address) hosts.push_back(name);
    }
    for (const std::string& host : hosts) {
      const std::string url =
          fmt::format("http{}://{}:{}", door.has_tls() ? "s" : "", host, door.port);
      if (!routed_.insert(url).second) continue;
      world_.site().add_service(
          "exposed", url, [this](const HttpRequest& request) { return answer_at_door(request); });
    }
  }
}

HttpResponse Platform::answer_at_door(const HttpRequest& request) {
  const Url url = Url::parse(request.url).value();
  const lab::inside::Door door = platform_.frontage().door_at(
      world_.site().network().resolve(url.host).value_or(Ipv4()), url.port);
  if (door.has_tls() && !request.tls.insecure && !door.certified.contains(url.host)) {
    throw TransportError(
        TransportError::Cause::untrusted,
        fmt::format("the certificate of {} is not trusted: self-signed certificate",
                    url.authority()));
  }
  return door.answer(request);
}

}  // namespace slipway::test
