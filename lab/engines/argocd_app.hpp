#pragma once

// One Argo CD Application during one pass.

#include <map>
#include <string>
#include <vector>

#include "lab/engines/health.hpp"
#include "lab/engines/manifests.hpp"

namespace slipway::lab::engines {

inline constexpr std::string_view tracking_annotation = "argocd.argoproj.io/tracking-id";

/// What a sync left, to tell later changes from the server's own defaults.
struct Applied {
  Value target;
  /// The live object's values where the target has some.
  Value outcome;
  /// The last version of the live object that was found to match.
  std::string resource_version;
};

/// What an Application's source gave when it was last read.
struct Manifests {
  /// A commit, or a chart's version.
  std::string revision;
  std::vector<Value> objects = {};
  std::vector<Value> hooks = {};
};

class App {
 public:
  /// Finds the project and the destination. Throws Error if the spec is invalid.
  App(const Pass& current, View& own, const Value& application);

  /// Throws Error.
  [[nodiscard]] Manifests read_source() const;
  /// Why the project forbids the object, or "".
  [[nodiscard]] std::string why_forbidden(const Value& resource) const;
  /// Whether the Application's sync options, or a resource's, include it.
  [[nodiscard]] bool has_option(const std::string& option, const Value& resource = {}) const;
  [[nodiscard]] Health health_of(const Value& live) const;

  [[nodiscard]] std::string tracking_id(const Ref& ref) const;
  [[nodiscard]] bool tracks(const Value& live) const;
  /// The JSON pointers of `ignoreDifferences` that apply to it.
  [[nodiscard]] std::vector<std::string> ignored(const Value& resource) const;
  [[nodiscard]] const std::string& destination_namespace() const {
    return object["spec"]["destination"]["namespace"].text();
  }
  [[nodiscard]] View& destination() const { return *destination_; }

  const Pass& pass;
  /// Where Argo CD runs.
  View& home;
  const Value& object;

 private:
  void find_destination();
  [[nodiscard]] bool permits(const std::string& ns) const;
  [[nodiscard]] std::vector<Value> secrets_of_type(const std::string& type) const;
  [[nodiscard]] git::Credentials credentials_for(const std::string& url) const;

  const Value& project_;
  std::string cluster_name_;
  std::string server_;
  View* destination_ = nullptr;
};

/// The live object's values at the target's fields, but for those at the pointers.
Value projection(const Value& live, const Value& target, const std::vector<std::string>& ignored);
/// Makes `target` hold what `live` does at each pointer.
void keep_live_values(Value& target, const Value& live, const std::vector<std::string>& pointers);

}  // namespace slipway::lab::engines
