#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/reliability/dice.hpp"
#include "tests/reliability/trial.hpp"

namespace slipway::test {

/// What a user has stored in a cluster from random_fleet(). It is looked for on the simulated disks
/// and in the API, and never by asking slipway.
class UserData {
 public:
  /// Plants some in each place that the cluster has.
  UserData(Trial& trial, Dice& dice);

  /// A line for each that has gone, or that has lost what it needs to be used.
  Words lost();

 private:
  struct Datum {
    std::string what;
    std::function<bool()> is_there;
  };

  void watch(const Value& object);
  /// Makes the claim unless it exists, and binds it to a new volume with that spec.
  void plant_claim(Value claim, const std::string& volume_spec);
  void plant_on_disk(const std::string& node, const std::string& slot, const std::string& what);
  void plant_on_nodes(Dice& dice);
  void plant_in_components();
  void plant_in_storage(const Value& components);
  void plant_in_extra();
  /// What guests have written to each disk that any VM has.
  std::vector<Value> disk_contents();

  Trial& trial_;
  lab::kube::Api kube_;
  std::vector<Datum> data_;
};

}  // namespace slipway::test
