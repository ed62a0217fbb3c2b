#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "lab/engines/engines.hpp"
#include "lab/engines/flux.hpp"

namespace slipway::lab::engines {
namespace {

std::string fetch_commit(const Pass& pass, const Value& source) {
  const Value& spec = source["spec"];
  const std::string& url = spec["url"].text();
  if (!url.starts_with("ssh://") && !url.starts_with("http")) {
    throw FluxFailure("URLInvalid", fmt::format("failed to parse url '{}'", url));
  }
  const Value& secret = spec["secretRef"]["name"];
  const auto key = [&](const char* name) {
    return pass.cluster.secret(namespace_of(source), secret.text(), name);
  };
  if (!secret.is_null() &&
      pass.cluster.find({"v1", "Secret", namespace_of(source), secret.text()}).is_null()) {
    throw FluxFailure("AuthenticationFailed",
                      fmt::format(R"(failed to get secret '{0}/{1}': secrets "{1}" not found)",
                                  namespace_of(source), secret.text()));
  }
  std::string name = "master";
  std::string revision = "refs/heads/master";
  for (const auto& [kind, prefix] :
       {std::pair{"branch", "refs/heads/"}, {"tag", "refs/tags/"}, {"name", ""}, {"commit", ""}}) {
    if (!spec["ref"].contains(kind)) continue;
    name = spec["ref"][kind].text();
    revision = prefix + name;
  }
  try {
    pass.outside.reach("git");
    const std::string commit = pass.outside.git.resolve(
        url, revision,
        {key("username").empty() ? "" : key("password"), key("identity"), key("known_hosts")});
    return (name == commit ? "" : name + "@") + "sha1:" + commit;
  } catch (const Error& error) {
    throw FluxFailure(
        "GitOperationFailed",
        fmt::format("failed to checkout and determine revision: unable to clone '{}': {}", url,
                    error.what()));
  }
}

/// The revision of a source of any kind.
std::string fetch_source(const Pass& pass, const Value& source) {
  if (source["kind"] == "GitRepository") return fetch_commit(pass, source);
  pass.outside.reach("charts");
  const std::string& url = source["spec"]["url"].text();
  if (source["kind"] == "HelmRepository") return "sha256:" + sha256_hex(url);
  const Value& ref = source["spec"]["ref"];
  if (contains(ref["tag"].text(), "+")) throw Error("invalid tag " + ref["tag"].text());
  const std::size_t slash = url.rfind('/');
  const charts::Chart chart =
      pass.outside.charts.find(url.substr(0, slash), url.substr(slash + 1),
                               replace_all(ref["tag"].text(), "_", "+") + ref["semver"].text());
  return replace_all(chart.version, "+", "_") + "@sha256:" + sha256_hex(chart.archive());
}

class SourceController final : public inside::Program {
 public:
  void run(const Pass& pass) override {
    if (pass.running("source-controller") == nullptr) return;
    for (const char* kind : {"GitRepository", "HelmRepository", "OCIRepository"}) {
      for (const Value& source : pass.cluster.all(flux_source_version, kind)) {
        const Duration interval = inside::go_duration(source["spec"]["interval"], 1min);
        if (source["spec"]["suspend"].is_true()) continue;
        if (timers_.is_due(pass, source, trigger_of(source), interval)) reconcile(pass, source);
      }
    }
  }

 private:
  void reconcile(const Pass& pass, const Value& source) {
    Value status = source["status"];
    kube::Condition ready{"Ready", "True", "Succeeded"};
    try {
      const std::string revision = fetch_source(pass, source);
      status.at("artifact").set("revision", revision);
      ready.message = fmt::format("stored artifact for revision '{}'", revision);
    } catch (const Error& error) {
      const auto* failure = dynamic_cast<const FluxFailure*>(&error);
      ready = {"Ready", "False", failure != nullptr ? failure->reason() : "Failed", error.what()};
      timers_.retry_in(pass, source, 30s);
    }
    set_flux_ready(status, source, ready, pass.now());
    pass.cluster.set_status(source, status);
  }

  inside::Timers timers_;
};

}  // namespace

std::unique_ptr<inside::Program> flux_sources() { return std::make_unique<SourceController>(); }

}  // namespace slipway::lab::engines
