#pragma once

#include <string>

#include "state/store.hpp"

namespace slipway::state {

/// One file a document, in a folder that the first write makes.
class LocalStore final : public Store {
 public:
  explicit LocalStore(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::string location(const std::string& name) const override;
  std::optional<Stored> read(const std::string& name) override;
  std::optional<std::string> write(const std::string& name, const std::string& bytes,
                                   const std::optional<std::string>& expected) override;
  bool remove(const std::string& name, const std::string& expected) override;
  std::vector<std::string> list() override;
  [[nodiscard]] bool has_process_locks() const override { return true; }
  std::unique_ptr<ProcessLock> try_lock(const std::string& name) override;

 private:
  std::optional<std::string> version_of(const std::string& name);

  std::string folder_;
};

}  // namespace slipway::state
