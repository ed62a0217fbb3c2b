#pragma once

// What a fleet's components need of the lab: chart repositories, git remotes, and the stand-ins
// inside each cluster.

#include <set>
#include <string>

#include "lab/inside/pass.hpp"
#include "lab/pods/real_pods.hpp"
#include "lab/scenario/surroundings.hpp"

namespace slipway::lab {

struct PlatformOptions {
  /// Where the git remotes are kept.
  std::string git_folder;
  /// Whether the clock is real and the pace instant.
  bool is_hurried = false;
  pods::RealParts real = {};
};

/// Make it before any cluster starts. It must last as long as the site ticks.
class Platform final : private HttpTransport {
 public:
  Platform(Site& site, Surroundings& surroundings, kube::Backend& backend, const Clock& clock,
           const Scenario& scenario, const PlatformOptions& options);

  /// Carries the clusters' public names over to the site's DNS. Call it after the site's tick.
  void tick();

  charts::Repositories& charts() { return charts_; }
  [[nodiscard]] const git::Remotes& git() const { return git_; }
  [[nodiscard]] const inside::Frontage& frontage() const { return frontage_; }
  [[nodiscard]] inside::Machine machine(const std::string& node) const;
  /// As inside::Outside has it.
  void set_folder(const std::string& node, const std::string& path, bool is_wanted);

 private:
  /// For the programs inside clusters.
  HttpResponse send(const HttpRequest& request) override;
  void follow(const Value& fleet);
  [[nodiscard]] std::shared_ptr<Volume> system_disk(const std::string& node) const;

  Site& site_;
  Surroundings& surroundings_;
  const bool has_sockets_;
  charts::Repositories charts_;
  git::Remotes git_;
  inside::Frontage frontage_;
  inside::Outside outside_;
  std::set<std::string> origins_;
  std::set<std::string> seeded_;
};

}  // namespace slipway::lab
