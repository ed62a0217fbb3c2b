#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/helm/client.hpp"
#include "delivery/stages.hpp"
#include "delivery/target.hpp"
#include "gitops/platform.hpp"

namespace slipway::delivery {

helm::Chart local_chart(const gitops::Chart& chart);

/// Where two renders of one chart differ it made something up, such as a password or a CA. This
/// gives `first` with the live value in each such place.
Value keeping_what_is_random(const Value& first, const Value& second, const Value& live);

/// One unit that slipway installs itself: for good, or until an engine takes it over.
class Installation final : public InCluster {
 public:
  static constexpr const char* kind = "component";

  struct Terms {
    const gitops::Unit& unit;
    helm::Client& helm;
    std::string kubernetes_version;
    /// Who takes it over, or `none`.
    fleet::Engine heir = fleet::Engine::none;
    std::function<bool()> is_taken_over = [] { return false; };
  };

  Installation(state::Document& state, Target& target, Terms terms);

  engine::Observation observe() override;
  engine::Outcome act(const engine::ReportTransfer& report) override;
  /// Its objects, for one that an engine installs. If there are none, diff() says why.
  [[nodiscard]] std::optional<std::vector<Value>> preview() {
    is_planning_ = true;
    return render();
  }

 private:
  [[nodiscard]] bool is_left_to_engine(const Delivered& record) const;
  [[nodiscard]] std::vector<std::string> missing_objects(const Delivered& record) const;
  void prepare(const Delivered& record, const std::vector<std::string>& missing);
  [[nodiscard]] std::optional<std::vector<Value>> render();
  void steady(std::vector<Value>& objects, const std::vector<Value>& again) const;
  void check_ownership();
  [[nodiscard]] Delivered record_of(const std::vector<Value>& objects) const;
  [[nodiscard]] Manner manner() const;

  Ledger ledger_;
  Terms terms_;
  std::string digest_;
  std::vector<Value> objects_;
  std::vector<Value> hooks_before_;
  std::vector<Value> hooks_after_;
  Delivered wanted_record_;
  std::optional<Stages> stages_;
};

}  // namespace slipway::delivery
