// verify and secret get.
#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/context.hpp"
#include "commands/status_components.hpp"
#include "commands/verify.hpp"

namespace slipway::cli {
namespace {

Value verdict_value(const commands::Verdict& verdict) {
  return Value::map({{"cluster", verdict.cluster},
                     {"kind", verdict.kind},
                     {"name", verdict.name},
                     {"ok", verdict.is_ok},
                     {"detail", verdict.detail},
                     {"hint", text_or_null(verdict.hint)}});
}

ExitStatus verify(Context& context) {
  const std::vector<std::string> clusters = context.clusters();
  context.workspace().open_state();
  const std::vector<commands::Verdict> verdicts = commands::verify(context.workspace(), clusters);
  const auto failures =
      static_cast<std::size_t>(std::ranges::count(verdicts, false, &commands::Verdict::is_ok));
  const ExitStatus status = failures == 0 ? ExitStatus::done : ExitStatus::failed;
  const Stream& out = context.console().out;
  if (context.wants_json()) {
    Value checks = Value::list();
    for (const commands::Verdict& verdict : verdicts) checks.push(verdict_value(verdict));
    out(to_pretty_json(Value::map({{"ok", failures == 0}, {"checks", checks}})));
    return status;
  }
  std::string cluster;
  for (const commands::Verdict& verdict : verdicts) {
    if (cluster != verdict.cluster)
      out(out.paint(Colour::bold, "cluster " + verdict.cluster) + "\n");
    cluster = verdict.cluster;
    out(fmt::format(
        "  {} {} {}: {}\n",
        verdict.is_ok ? out.paint(Colour::green, "ok  ") : out.paint(Colour::red, "FAIL"),
        verdict.kind, verdict.name, verdict.detail));
    if (!verdict.hint.empty()) out(fmt::format("       next: {}\n", verdict.hint));
  }
  out(fmt::format("{} of {} passed.\n", verdicts.size() - failures,
                  counted(verdicts.size(), "check")));
  return status;
}

ExitStatus get_secret(Context& context) {
  const std::string cluster = context.arguments().value("CLUSTER");
  const std::string name = context.arguments().value("NAME");
  context.existing_cluster(cluster);
  const std::vector<std::string> names =
      commands::credential_names(context.workspace().fleet(), cluster);
  if (names.empty()) {
    throw Error(ErrorKind::bad_input,
                fmt::format("no component of cluster {} has a generated secret", cluster),
                "argocd, grafana, kube-prometheus-stack and rancher have one");
  }
  require_known("secret", name, names);
  const Secret secret = commands::read_credential(context.workspace(), cluster, name);
  context.report(Value::map({{"cluster", cluster}, {"name", name}, {"value", secret.reveal()}}),
                 secret.reveal() + "\n");
  return ExitStatus::done;
}

}  // namespace

Command verify_command() {
  return {"verify",
          "Try the API, DNS records and each exposed service from this machine",
          "slipway verify -c home",
          {},
          verify};
}

Command secret_get_command() {
  return {"secret get",
          "Print a generated secret",
          "slipway secret get home argocd-admin",
          {{"CLUSTER", "The cluster"}, {"NAME", "Such as argocd-admin or grafana-admin"}},
          get_secret};
}

}  // namespace slipway::cli
