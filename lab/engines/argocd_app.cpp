#include "lab/engines/argocd_app.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/charts/render.hpp"

namespace slipway::lab::engines {
namespace {

constexpr const char* own_server = "https://kubernetes.default.svc";

bool matches(const Value& pattern, const std::string& text) {
  return ::fnmatch(pattern.text().c_str(), text.c_str(), 0) == 0;
}

std::string decoded(const Value& text) { return base64_decode(text.text()).value_or(""); }

Value project_onto(const Value& live, const Value& target) {
  if (target.is_map() && live.is_map()) {
    Value result = Value::map();
    for (const Value::Entry& entry : target.entries()) {
      const std::string key = entry.key == "stringData" ? "data" : entry.key;
      if (key != "status") result.set(entry.key, project_onto(live[key], entry.value));
    }
    return result;
  }
  if (!target.is_list() || target.size() != live.size()) return live;
  Value result = Value::list();
  for (std::size_t index = 0; index < live.size(); ++index) {
    result.push(project_onto(live[index], target[index]));
  }
  return result;
}

/// Null where the pointer leads nowhere.
Value* follow(Value& root, const std::string& pointer) {
  Value* at = &root;
  for (const std::string& step : split(pointer, '/')) {
    if (step.empty() || at == nullptr) continue;
    const auto index = static_cast<std::size_t>(parse_int(step).value_or(-1));
    at = at->is_list() && index < at->size()
             ? &at->edit_items()[index]
             : at->find(replace_all(replace_all(step, "~1", "/"), "~0", "~"));
  }
  return at;
}

}  // namespace

Value projection(const Value& live, const Value& target, const std::vector<std::string>& ignored) {
  Value result = project_onto(live, target);
  for (const std::string& pointer : ignored) {
    if (Value* field = follow(result, pointer)) *field = Value();
  }
  return result;
}

void keep_live_values(Value& target, const Value& live, const std::vector<std::string>& pointers) {
  Value copy = live;
  for (const std::string& pointer : pointers) {
    Value* to = follow(target, pointer);
    const Value* from = follow(copy, pointer);
    if (to != nullptr && from != nullptr) *to = *from;
  }
}

App::App(const Pass& current, View& own, const Value& application)
    : pass(current),
      home(own),
      object(application),
      project_(home.find({"argoproj.io/v1alpha1", "AppProject", namespace_of(object),
                          object["spec"]["project"].text()})) {
  const Value& spec = object["spec"];
  if (project_.is_null()) {
    throw Error(fmt::format("Application referencing project {} which does not exist",
                            spec["project"].text()));
  }
  if (!spec.contains("source")) throw Error("the lab's Argo CD reads only spec.source");
  const std::string& repository = spec["source"]["repoURL"].text();
  if (std::ranges::none_of(project_["spec"]["sourceRepos"].items(),
                           [&](const Value& allowed) { return matches(allowed, repository); })) {
    throw Error(fmt::format("application repo {} is not permitted in project '{}'", repository,
                            name_of(project_)));
  }
  find_destination();
  if (!permits(destination_namespace())) {
    throw Error(
        fmt::format("application destination server '{}' and namespace '{}' do not match "
                    "any of the allowed destinations in project '{}'",
                    server_, destination_namespace(), name_of(project_)));
  }
}

std::vector<Value> App::secrets_of_type(const std::string& type) const {
  std::vector<Value> found;
  for (const Value& secret : home.all("v1", "Secret", "argocd.argoproj.io/secret-type=" + type)) {
    if (namespace_of(secret) != namespace_of(object)) continue;
    Value& plain = found.emplace_back();
    for (const Value::Entry& entry : secret["data"].entries()) {
      plain.set(entry.key, decoded(entry.value));
    }
  }
  return found;
}

void App::find_destination() {
  const Value& wanted = object["spec"]["destination"];
  const char* key = wanted.contains("name") ? "name" : "server";
  if (wanted.contains("name") && wanted.contains("server")) {
    throw Error("application destination can't have both name and server defined");
  }
  std::vector<Value> clusters = secrets_of_type("cluster");
  const auto is_own = [](const Value& cluster) { return cluster["server"].text() == own_server; };
  if (std::ranges::none_of(clusters, is_own)) {
    clusters.push_back(Value::map({{"name", "in-cluster"}, {"server", own_server}}));
  }
  const auto found = std::ranges::find_if(
      clusters, [&](const Value& cluster) { return cluster[key] == wanted[key]; });
  if (found == clusters.end()) {
    throw Error(fmt::format("there are no clusters with this {}: {}", key, wanted[key].text()));
  }
  cluster_name_ = (*found)["name"].text();
  server_ = (*found)["server"].text();
  destination_ = &home;
  if (is_own(*found)) return;
  const Value config = try_parse_json((*found)["config"].text());
  if (config.is_null()) throw Error("failed to unmarshal cluster config of " + cluster_name_);
  const Value& tls = config["tlsClientConfig"];
  destination_ = &pass.remote(server_,
                              {.ca = decoded(tls["caData"]),
                               .insecure = tls["insecure"].is_true(),
                               .client_certificate = decoded(tls["certData"]),
                               .client_key = Secret(decoded(tls["keyData"]))},
                              config["bearerToken"].text());
}

bool App::permits(const std::string& ns) const {
  return std::ranges::any_of(project_["spec"]["destinations"].items(), [&](const Value& allowed) {
    return (matches(allowed["name"], cluster_name_) || matches(allowed["server"], server_)) &&
           matches(allowed["namespace"], ns);
  });
}

std::string App::why_forbidden(const Value& resource) const {
  const Ref ref = Ref::of(resource);
  if (destination_->is_namespaced(ref)) {
    if (permits(ref.ns)) return {};
    return fmt::format("namespace {} is not permitted in project '{}'", ref.ns, name_of(project_));
  }
  for (const Value& allowed : project_["spec"]["clusterResourceWhitelist"].items()) {
    if (matches(allowed["group"], group_of(ref.api_version)) &&
        matches(allowed["kind"], ref.kind)) {
      return {};
    }
  }
  return fmt::format("resource {}:{} is not permitted in project {}", group_of(ref.api_version),
                     ref.kind, name_of(project_));
}

git::Credentials App::credentials_for(const std::string& url) const {
  const Value& hosts =
      home.find({"v1", "ConfigMap", namespace_of(object), "argocd-ssh-known-hosts-cm"});
  git::Credentials credentials{.known_hosts = hosts["data"]["ssh_known_hosts"].text()};
  for (const std::string type : {"repo-creds", "repository"}) {
    for (const Value& secret : secrets_of_type(type)) {
      const std::string& own = secret["url"].text();
      if (type == "repository" ? pass.outside.git.folder_of(own) != pass.outside.git.folder_of(url)
                               : !url.starts_with(own)) {
        continue;
      }
      credentials.password = secret["username"].text().empty() ? "" : secret["password"].text();
      credentials.ssh_key = secret["sshPrivateKey"].text();
      // Stands for a hashed entry, which matches any host.
      if (secret["insecure"].is_true()) credentials.known_hosts = "|1|";
    }
  }
  return credentials;
}

Manifests App::read_source() const {
  if (pass.running("argocd-repo-server") == nullptr || pass.running("argocd-redis") == nullptr) {
    throw Error("rpc error: code = Unavailable desc = connection error: connection refused");
  }
  const Value& source = object["spec"]["source"];
  const Value& helm = source["helm"];
  const std::string& url = source["repoURL"].text();
  const std::string& revision = source["targetRevision"].text();
  const charts::Release release{
      helm.contains("releaseName") ? helm["releaseName"].text() : name_of(object),
      destination_namespace(),
      helm.contains("valuesObject") ? to_yaml(helm["valuesObject"]) : helm["values"].text(),
      pass.context.config.version};
  Manifests found;
  std::vector<Value> objects;
  if (source.contains("chart")) {
    pass.outside.reach("charts");
    if (url.starts_with("oci://"))
      throw Error("invalid reference: a Helm registry takes no scheme");
    const charts::Chart chart = pass.outside.charts.find(
        contains(url, "://") ? url : "oci://" + url, source["chart"].text(), revision);
    found.revision = chart.version;
    objects = charts::render(chart, release);
    for (Value& crd : helm["skipCrds"].is_true() ? std::vector<Value>() : chart.folder_crds()) {
      objects.push_back(std::move(crd));
    }
  } else {
    pass.outside.reach("git");
    found.revision =
        pass.outside.git.resolve(url, revision.empty() ? "HEAD" : revision, credentials_for(url));
    const auto tree = pass.outside.git.read(url, found.revision);
    const std::string folder = tidy_path(source["path"].text());
    if (!has_folder(*tree, folder)) throw Error(folder + ": app path does not exist");
    if (tree->contains(within(folder, "Chart.yaml")) && !source.contains("directory")) {
      objects = charts::render(*tree, folder, release);
    } else if (has_kustomization(*tree, folder) && !source.contains("directory")) {
      objects = charts::kustomize(*tree, folder);
    } else {
      objects = read_folder(*tree, folder, source["directory"]["recurse"].is_true());
    }
  }
  sort_for_apply(objects);
  for (Value& made : objects) {
    const bool is_any_hook =
        is_hook(made) || !annotation_of(made, "argocd.argoproj.io/hook").empty();
    (is_any_hook ? found.hooks : found.objects).push_back(std::move(made));
  }
  return found;
}

bool App::has_option(const std::string& option, const Value& resource) const {
  return is_one_of(option, object["spec"]["syncPolicy"]["syncOptions"].to_strings()) ||
         is_one_of(option, split(annotation_of(resource, "argocd.argoproj.io/sync-options"), ','));
}

Health App::health_of(const Value& live) const {
  if (live.is_null()) return {"Missing"};
  const std::string group = group_of(live["apiVersion"].text());
  const Value& settings = home.find({"v1", "ConfigMap", namespace_of(object), "argocd-cm"});
  const Value& script = settings["data"]["resource.customizations.health." +
                                         (group.empty() ? "" : group + "_") + live["kind"].text()];
  if (script.is_null() || kube::is_terminating(live)) return argocd_health(live);
  return scripted_health(script.text(), live, pass.now());
}

std::string App::tracking_id(const Ref& ref) const {
  Ref named = ref;
  if (named.ns.empty()) named.ns = destination_namespace();
  return name_of(object) + ":" + identity_of(named);
}

bool App::tracks(const Value& live) const {
  return annotation_of(live, tracking_annotation).starts_with(name_of(object) + ":");
}

std::vector<std::string> App::ignored(const Value& resource) const {
  std::vector<std::string> pointers;
  for (const Value& rule : object["spec"]["ignoreDifferences"].items()) {
    if (!matches(rule["kind"], resource["kind"].text()) ||
        !matches(rule["group"], group_of(resource["apiVersion"].text())) ||
        (rule.contains("name") && rule["name"].text() != name_of(resource))) {
      continue;
    }
    for (const Value& pointer : rule["jsonPointers"].items()) pointers.push_back(pointer.text());
  }
  return pointers;
}

}  // namespace slipway::lab::engines
