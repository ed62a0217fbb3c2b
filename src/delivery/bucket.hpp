#pragma once

#include "engine/resource.hpp"
#include "secrets/resolver.hpp"

namespace slipway::delivery {

/// A bucket that a component writes to. It is made if missing, and never deleted.
class Bucket final : public engine::Resource {
 public:
  Bucket(const std::string& cluster, secrets::Resolver& secrets, const fleet::Location& location)
      : Resource({cluster, "bucket", location.bucket}), secrets_(secrets), location_(location) {}

  engine::Observation observe() override {
    exists_ = secrets_.bucket(location_)->exists();
    return {};
  }
  engine::Observation survey() override { return observe(); }

  [[nodiscard]] engine::Diff diff() const override {
    if (exists_) return {};
    return {.changes = {{address(), engine::Action::create, "in " + location_.s3}}};
  }

  engine::Outcome act(const engine::ReportTransfer& /*report*/) override {
    if (!exists_) secrets_.bucket(location_)->create();
    return engine::Done{"made"};
  }

 private:
  secrets::Resolver& secrets_;
  const fleet::Location& location_;
  bool exists_ = false;
};

}  // namespace slipway::delivery
