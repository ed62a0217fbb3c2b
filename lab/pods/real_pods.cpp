#include "lab/pods/real_pods.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "lab/kube/real/forwarder.hpp"
#include "lab/pods/container.hpp"
#include "lab/server/connection.hpp"

namespace slipway::lab::pods {
namespace {

using kube::real::Endpoint;
using kube::real::Forwarder;

const Value& known_programs() {
  static const std::map<std::string, std::string_view> files = {
#include "pods_files.inc"
  };
  static const Value programs = parse_yaml(files.at("programs"));
  return programs;
}

std::string image_name(const Value& container) {
  const std::string& image = container["image"].text();
  const std::string last = image.substr(image.rfind('/') + 1);
  return last.substr(0, last.find_first_of(":@"));
}

bool selects(const Value& service, const Value& pod) {
  const Value& selector = service["spec"]["selector"];
  return !selector.empty() && kube::namespace_of(service) == kube::namespace_of(pod) &&
         std::ranges::all_of(selector.entries(), [&](const Value::Entry& label) {
           return pod["metadata"]["labels"][label.key] == label.value;
         });
}

/// One container of one workload. Of several replicas, one runs.
struct Slot {
  std::string name;
  Value pod;
  Value container;
  /// Each by the port that the container states.
  Value ports = Value::map();
  std::vector<std::string> arguments;
  std::map<std::string, Forwarder> forwarders;
  Process process;
};

class RealPods final : public kube::Controller {
 public:
  RealPods(std::map<std::string, std::string> programs, std::string ca)
      : programs_(std::move(programs)), ca_(std::move(ca)) {}

  void reconcile(const kube::ControllerContext& context) override {
    const bool has_new_pods = has_changed(context, {"pods", "services"});
    if (has_new_pods) {
      find_containers(context.api);
      serve(context);
    }
    const bool has_new_files = has_changed(context, {"secrets", "configmaps"});
    const std::string hosts = read_file("/etc/hosts") + service_names_;
    for (auto& [key, slot] : slots_) {
      const Container container(context, slot.pod, slot.container, slot.process.folder());
      container.write_hosts(hosts);
      if (has_new_files && !slot.pod.is_null()) container.write_volumes();
      slot.process.keep(context, slot.pod, slot.ports, [&, &own = slot](auto&&...) {
        ChildOptions options =
            container.prepare(programs_.at(own.name), known_programs()[own.name]["env"], ca_);
        std::ranges::copy(own.arguments, std::back_inserter(options.arguments));
        return options;
      });
    }
  }

 private:
  bool has_changed(const kube::ControllerContext& context,
                   const std::vector<std::string>& plurals) {
    std::uint64_t count = 1;
    for (const std::string& plural : plurals) count += context.changes("v1", plural);
    return std::exchange(changes_[plurals.front()], count) != count;
  }

  void find_containers(kube::Api& api) {
    for (auto& [key, slot] : slots_) slot.pod = Value();
    for (const Value& pod : api.list({"v1", "Pod"})) {
      // The lab's kubelet calls a Job's pod finished as soon as it could start.
      const bool runs = kube::is_ready(pod) || pod["status"]["phase"] == "Succeeded";
      if (!runs || kube::is_terminating(pod)) continue;
      for (const Value& container : pod["spec"]["containers"].items()) take(pod, container);
    }
  }

  void take(const Value& pod, const Value& container) {
    const std::string name = image_name(container);
    const Value& ports = known_programs()[name]["containers"][container["name"].text()];
    if (!programs_.contains(name) || ports.is_null()) return;
    const auto [entry, is_new] =
        slots_.try_emplace(join({kube::namespace_of(pod), name, container["name"].text()}, "/"));
    Slot& slot = entry->second;
    const auto age = [](const Value& it) { return it["metadata"]["creationTimestamp"].text(); };
    if (age(pod) <= age(slot.pod)) return;
    slot.pod = pod;
    slot.container = container;
    if (!is_new) return;
    slot.name = name;
    slot.arguments = known_programs()[name]["arguments"].to_strings();
    for (const Value::Entry& port : ports.entries()) {
      slot.ports.set(port.key, free_port());
      slot.arguments.push_back(
          replace_all(port.value.text(), "$port", slot.ports[port.key].text()));
    }
  }

  static Forwarder& forwarder_to(Slot& slot, const Value& target) {
    std::string port = target.text();
    for (const Value& open : slot.container["ports"].items()) {
      if (open["name"] == target) port = open["containerPort"].text();
    }
    const auto actual = slot.ports[port].to_int().value_or(parse_int(port).value_or(0));
    return slot.forwarders.try_emplace(port, Endpoint{loopback, static_cast<int>(actual)})
        .first->second;
  }

  void serve(const kube::ControllerContext& context) {
    // Every cluster has the API's Service at the same address, so that name leads elsewhere.
    if (!api_) {
      const auto address = Ipv4::parse(Url::parse(api_url(context)).value().host);
      if (address)
        api_.emplace(Endpoint{*address, kube::api_port}).listen_at({{api_address_, 443}});
    }
    service_names_ = api_address_.str() + " kubernetes.default.svc\n";
    std::map<Forwarder*, std::set<Endpoint>> wanted;
    for (const Value& service : context.api.list({"v1", "Service"})) {
      const auto address = Ipv4::parse(service["spec"]["clusterIP"].text());
      for (auto& [key, slot] : slots_) {
        if (!address || !selects(service, slot.pod)) continue;
        service_names_ +=
            fmt::format("{0} {1} {1}.{2}.svc {1}.{2}.svc.cluster.local\n", address->str(),
                        kube::name_of(service), kube::namespace_of(service));
        for (const Value& port : service["spec"]["ports"].items()) {
          wanted[&forwarder_to(slot, port["targetPort"])].insert(
              {*address, static_cast<int>(port["port"].as_int())});
        }
      }
    }
    for (auto& [key, slot] : slots_) {
      for (auto& [port, forwarder] : slot.forwarders) forwarder.listen_at(wanted[&forwarder]);
    }
  }

  static constexpr Ipv4 loopback{0x7f000001};

  std::map<std::string, std::string> programs_;
  std::string ca_;
  std::map<std::string, std::uint64_t> changes_;
  std::map<std::string, Slot> slots_;
  std::string service_names_;
  Ipv4 api_address_ = kube::real::private_endpoint().address;
  std::optional<Forwarder> api_;
};

}  // namespace

void RealParts::add(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name = assignment.substr(0, equals);
  std::error_code missing;
  const std::string path = std::filesystem::canonical(assignment.substr(equals + 1), missing);
  if (equals == std::string::npos || missing) {
    throw Error(ErrorKind::bad_input,
                fmt::format("--real takes NAME=PATH of a file, not \"{}\"", printable(assignment)));
  }
  std::vector<std::string> names;
  for (const Value::Entry& program : known_programs().entries()) {
    names.push_back(program.key);
    if (program.value["needs"].text().ends_with("-components"))
      names.push_back(program.value["needs"].text());
  }
  if (path.ends_with(".tgz")) {
    charts[name] = path;
  } else if (is_one_of(name, names)) {
    (name.ends_with("-components") ? components : programs)[name] = path;
  } else {
    throw Error(ErrorKind::bad_input, "the lab cannot run a real " + printable(name),
                fmt::format("it takes any chart as a .tgz file, and {}", join(names, ", ")));
  }
}

void RealParts::check() const {
  for (const auto& [name, path] : programs) {
    const std::string& needed = known_programs()[name]["needs"].text();
    if (needed.empty() || charts.contains(needed) || components.contains(needed)) continue;
    throw Error(ErrorKind::bad_input,
                fmt::format("a real {} runs only in the pods of the real {}", name, needed),
                fmt::format("add --real {}=FILE.{}", needed,
                            needed.ends_with("-components") ? "yaml" : "tgz"));
  }
}

std::unique_ptr<kube::Controller> make_real_pods(std::map<std::string, std::string> programs,
                                                 std::string ca) {
  return std::make_unique<RealPods>(std::move(programs), std::move(ca));
}

}  // namespace slipway::lab::pods
