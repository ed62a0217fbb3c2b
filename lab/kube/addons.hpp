#pragma once

#include <memory>
#include <optional>
#include <set>

#include "lab/kube/declared_cluster.hpp"

namespace slipway::lab::kube {

/// Creates a cluster's bootstrap manifests and runs its stand-in controllers.
class Addons {
 public:
  Addons(Login login, Changes changes, const Clock& clock, HttpTransport& network,
         const std::vector<ControllerFactory>& factories);

  /// Does nothing if it ran within the last second for the same declaration. Returns the latest
  /// pass's first failure, or "".
  std::string step(const std::shared_ptr<const Declaration>& declared);

 private:
  void create_manifests();
  void create_once(const Value& object);
  void note(const std::string& problem);

  Login login_;
  Changes changes_;
  Api api_;
  const Clock& clock_;
  HttpTransport& network_;
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::set<Ref> created_;
  std::shared_ptr<const Declaration> declared_;
  Duration ran_at_{};
  std::string problem_;
};

}  // namespace slipway::lab::kube
