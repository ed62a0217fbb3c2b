#pragma once

#include <random>
#include <vector>

#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::test {

/// SLIPWAY_SEEDS of them, or else `usual`, from SLIPWAY_SEED or 1.
inline std::vector<unsigned> chosen_seeds(std::size_t usual) {
  Environment environment = current_environment();
  const std::int64_t first = parse_int(environment["SLIPWAY_SEED"]).value_or(1);
  const std::int64_t count = parse_int(environment["SLIPWAY_SEEDS"]).value_or(usual);
  std::vector<unsigned> seeds;
  for (std::int64_t seed = first; seed < first + count; ++seed)
    seeds.push_back(static_cast<unsigned>(seed));
  return seeds;
}

/// The same rolls with every standard library, which its distributions do not promise.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices.at(below(choices.size()));
  }

 private:
  std::mt19937 random_;
};

}  // namespace slipway::test
