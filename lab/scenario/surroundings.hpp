#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lab/scenario/scenario.hpp"

namespace slipway::lab {

/// The services around a site's clusters, each behind a gate that faults can close. It adds the
/// scenario's UniFi, Doppler and cloud images to the site, and must last as long as the site gets
/// requests. Hold the site's lock while using a reference that it returns.
class Surroundings {
 public:
  Surroundings(Site& site, const Scenario& scenario);
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;

  /// Adds a further service, such as "s3".
  void add(const std::string& service, const std::string& url, HttpHandler handler);
  /// For a service that is also reached without HTTP.
  void add_gate(const std::string& service);
  /// Throws Error if a fault is in the way.
  void pass_gate(const std::string& service);
  /// The records of the public DNS, which UniFi's own override.
  void set_public_names(std::map<std::string, Ipv4> names);
  /// Routes the subnets and names of an edited fleet too, where they are new to the site.
  void extend(const Scenario& edited);

  /// Both throw unless the scenario has one.
  unifi::Simulator& unifi() { return unifi_.value(); }
  doppler::Simulator& doppler() { return doppler_.value(); }
  /// Every name that resolves now: the scenario's, the public ones, and UniFi's A records.
  [[nodiscard]] std::map<std::string, Ipv4> names() const;
  [[nodiscard]] bool is_up(const std::string& service) const;

  /// Runs the faults of fault_usage(), and passes any other
  /// words to the site. Throws Error (bad_input) for words it cannot use.
  void fault(const std::vector<std::string>& words);
  static std::string fault_usage();

  /// Runs at the end of extend().
  std::function<void(const Scenario& edited)> on_extend;

 private:
  struct Gate {
    bool is_up = true;
    int failures = 0;
    int status = 0;
  };

  Gate& gate_of(const std::string& service);
  void update_network();

  Site& site_;
  std::vector<Segment> segments_;
  std::map<int, std::string> managed_vlans_;
  std::map<std::string, Ipv4> names_;
  std::map<std::string, Ipv4> public_names_;
  std::map<std::string, Ipv4> published_;
  std::map<std::string, Gate> gates_;
  std::optional<unifi::Simulator> unifi_;
  std::optional<doppler::Simulator> doppler_;
};

}  // namespace slipway::lab
