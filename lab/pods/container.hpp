#pragma once

#include <map>
#include <string>

#include "lab/pods/process.hpp"

namespace slipway::lab::pods {

/// One container of a pod, given what a kubelet would give it: a root of its own with its volumes
/// and its service account, its variables, and its arguments.
class Container {
 public:
  Container(const kube::ControllerContext& context, const Value& pod, const Value& spec,
            const TempDir& folder)
      : context_(context), pod_(pod), spec_(spec), root_(folder / "root") {}

  /// `program` takes the place of its command, and `further` are variables. `ca` stands for the
  /// public CAs.
  [[nodiscard]] ChildOptions prepare(const std::string& program, const Value& further,
                                     const std::string& ca) const;
  /// Brings the files of its Secrets and ConfigMaps up to date.
  void write_volumes() const;
  void write_hosts(const std::string& hosts) const;

 private:
  using Files = std::map<std::string, std::string>;

  [[nodiscard]] Files content_of(const std::string& kind, const Value& name) const;
  [[nodiscard]] Files files_of(const Value& volume) const;
  [[nodiscard]] Environment variables() const;
  void put(const std::string& path, const std::string& content) const;

  const kube::ControllerContext& context_;
  const Value& pod_;
  const Value& spec_;
  std::string root_;
};

}  // namespace slipway::lab::pods
