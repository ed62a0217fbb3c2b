#include "lab/site/site.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/k3s/nodes.hpp"
#include "lab/talos/nodes.hpp"

namespace slipway::lab {
namespace {

constexpr Duration certificate_lifetime = 10 * pki::one_year;

Url parse_url(const std::string& text) {
  auto url = Url::parse(text);
  if (!url)
    throw Error(ErrorKind::bad_input, fmt::format("'{}' is not an http or https URL", text));
  return *url;
}

SiteSetup completed(SiteSetup setup, Time now) {
  if (setup.proxmox.hosts.empty()) throw Error(ErrorKind::bad_input, "a site needs a Proxmox host");
  setup.proxmox.pace = setup.pace;
  if (!setup.ca) {
    setup.ca = pki::create_ca({"slipway lab CA"}, pki::KeyType::p256,
                              pki::valid_for(now, certificate_lifetime));
  }
  if (setup.endpoints.empty()) {
    for (const proxmox::HostSetup& host : setup.proxmox.hosts) {
      setup.endpoints.push_back({fmt::format("https://{}:8006", host.address.str()), host.name});
    }
  }
  for (ProxmoxEndpoint& endpoint : setup.endpoints) {
    if (endpoint.host.empty()) endpoint.host = setup.proxmox.hosts.front().name;
  }
  return setup;
}

}  // namespace

Value Call::to_value() const {
  return Value::map({{"time", format_time(time)},
                     {"service", service},
                     {"method", method},
                     {"path", path},
                     {"status", status},
                     {"host", host}});
}

Site::Site(SiteSetup setup, const Clock& clock, kube::Backend& kubernetes)
    : setup_(completed(std::move(setup), clock.now())),
      clock_(clock),
      kubernetes_(kubernetes),
      network_(setup_.networks),
      factory_(parse_url(setup_.factory_url).authority()) {
  for (const auto& [name, address] : setup_.names) network_.set_name(name, address);
  for (const proxmox::HostSetup& host : setup_.proxmox.hosts) network_.occupy(host.address);
  for (const ProxmoxEndpoint& endpoint : setup_.endpoints) {
    add_route("proxmox", endpoint.url, endpoint.host,
              [this, host = endpoint.host](const HttpRequest& request) {
                return real_proxmox_ ? real_proxmox_(request) : proxmox_->handle(host, request);
              });
  }
  add_route("factory", setup_.factory_url, "",
            [this](const HttpRequest& request) { return factory_.handle(request); });

  talos::Surroundings surroundings{
      .pull_installer =
          [this](const std::string& image) { return factory_.resolve_installer(image); },
      .download = [this](const std::string& url) { return download_for_node(url); },
      .vm_name =
          [this](int vmid) { return proxmox_->find_vm(vmid).value_or(proxmox::VmView()).name; }};
  nodes_ = std::make_unique<talos::Nodes>(network_, kubernetes, clock, setup_.pace,
                                          std::move(surroundings));
  k3s_nodes_ = std::make_unique<k3s::Nodes>(
      network_, kubernetes, clock, setup_.pace, [this](int vmid, talos::NodeFault fault) {
        const auto& faults = nodes_->faults().nodes;
        if (faults.empty()) return false;
        const std::string name = proxmox_->find_vm(vmid).value_or(proxmox::VmView()).name;
        return std::ranges::any_of(faults, [&](const auto& entry) {
          return is_one_of(entry.first, {"*", name, std::to_string(vmid)}) &&
                 entry.second.contains(fault);
        });
      });
  proxmox_ = std::make_unique<proxmox::Simulator>(
      setup_.proxmox, clock,
      [this](const Hardware& hardware) {
        return k3s::boots_cloud_image(hardware) ? k3s_nodes_->power_on(hardware)
                                                : nodes_->power_on(hardware);
      },
      [this](const std::string& /*host*/, const HttpRequest& request) {
        return fetch_for_host(request);
      });
}

Site::~Site() = default;

void Site::tick() {
  const auto held = lock();
  nodes_->tick();
  k3s_nodes_->tick();
  proxmox_->tick();
  nodes_->catch_up();
  k3s_nodes_->tick();
  kubernetes_.tick();
}

void Site::add_route(const std::string& service, const std::string& url, std::string proxmox_host,
                     HttpHandler handler) {
  HttpEndpoint endpoint{.service = service, .url = parse_url(url)};
  endpoint.url.path.clear();
  endpoint.url.query.clear();
  if (find_route(endpoint.url)) {
    throw Error(ErrorKind::bad_input, fmt::format("two services are at {}", endpoint.url.origin()));
  }
  endpoint.identity =
      pki::issue(ca(), {.subject = {service},
                        .hosts = {endpoint.url.host},
                        .validity = pki::valid_for(clock_.now(), certificate_lifetime)});
  routes_.push_back({std::move(endpoint), std::move(proxmox_host), std::move(handler)});
}

void Site::add_service(const std::string& service, const std::string& url, HttpHandler handler) {
  const auto held = lock();
  add_route(service, url, "", std::move(handler));
}

std::optional<Site::Route> Site::find_route(const Url& url) const {
  const auto found = std::ranges::find_if(routes_, [&](const Route& route) {
    return route.endpoint.url.port == url.port &&
           to_lower(route.endpoint.url.host) == to_lower(url.host);
  });
  if (found == routes_.end()) return std::nullopt;
  return *found;
}

bool Site::is_up(const Route& route) const {
  return route.proxmox_host.empty() || proxmox_->is_host_up(route.proxmox_host);
}

std::vector<HttpEndpoint> Site::http_endpoints() const {
  const auto held = lock();
  std::vector<HttpEndpoint> endpoints;
  endpoints.reserve(routes_.size());
  for (const Route& route : routes_) endpoints.emplace_back(route.endpoint).is_up = is_up(route);
  return endpoints;
}

std::vector<talos::Listener> Site::listeners() const {
  const auto held = lock();
  nodes_->catch_up();
  return nodes_->listeners();
}

std::vector<Call> Site::calls() const {
  const auto held = lock();
  return calls_;
}

void Site::clear_calls() {
  const auto held = lock();
  calls_.clear();
}

talos::Faults& Site::node_faults() { return nodes_->faults(); }

std::vector<talos::NodeView> Site::nodes() const {
  const auto held = lock();
  nodes_->catch_up();
  std::vector<talos::NodeView> views = nodes_->views();
  std::ranges::move(k3s_nodes_->views(), std::back_inserter(views));
  std::ranges::sort(views, {}, &talos::NodeView::vmid);
  return views;
}

std::optional<talos::NodeView> Site::find_node(const std::string& name) const {
  const auto held = lock();
  const auto vm = proxmox_->find_vm(name);
  for (talos::NodeView& node : nodes()) {
    if (vm ? node.vmid == vm->vmid : std::to_string(node.vmid) == name) return std::move(node);
  }
  return std::nullopt;
}

talos::ClusterRecord Site::record(const std::string& cluster) const {
  const auto held = lock();
  nodes_->catch_up();
  return k3s_nodes_->record(cluster).value_or(nodes_->record(cluster));
}

void Site::clear_outages() {
  const auto held = lock();
  nodes_->catch_up();
  nodes_->clear_outages();
  k3s_nodes_->clear_outages();
}

std::shared_ptr<kube::Cluster> Site::kubernetes(const std::string& cluster) const {
  const auto held = lock();
  if (auto found = k3s_nodes_->kubernetes(cluster)) return found;
  return nodes_->kubernetes(cluster);
}

}  // namespace slipway::lab
