#pragma once

// A pod's program as a process of this machine.

#include <functional>
#include <memory>
#include <string>

#include "base/files.hpp"
#include "lab/kube/controller.hpp"
#include "lab/process/child.hpp"

namespace slipway::lab::pods {

inline constexpr const char* account_mount = "/var/run/secrets/kubernetes.io/serviceaccount";

/// For the pod's service account.
std::string request_token(kube::Api& api, const Value& pod);
/// Where a pod's process reaches the API.
std::string api_url(const kube::ControllerContext& context);

/// Started again when it ends or when its pod is another. Annotations on the pod give its process
/// id, its log and its ports.
class Process {
 public:
  using Prepare = std::function<ChildOptions(const Value& pod, const TempDir& folder)>;

  /// A null pod ends it.
  void keep(const kube::ControllerContext& context, const Value& pod, const Value& ports,
            const Prepare& prepare);
  [[nodiscard]] const TempDir& folder() const { return folder_; }

 private:
  TempDir folder_;
  std::unique_ptr<Child> child_;
  std::string uid_;
  Duration started_at_{};
};

}  // namespace slipway::lab::pods
