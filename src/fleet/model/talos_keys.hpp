// Every key and kind of each Talos minor, from data/talos_keys.txt.
#pragma once

#include <map>
#include <string>

#include "base/version.hpp"

namespace slipway::fleet {

struct Minors {
  int first = 0;
  int last = 0;
};
using KeysAtPath = std::map<std::string, Minors>;

/// These two stand for a key in a map that takes any, and in one that Talos only passes on.
inline constexpr const char* any_key = "*";
inline constexpr const char* any_content = "**";

struct KeyTable {
  /// By path: keys joined by points, with "[]" for an item of a list. It starts with the kind,
  /// unless it is in the main document. Only what is a map has one.
  std::map<std::string, KeysAtPath> keys;
  /// By minor, the release that the keys are of.
  std::map<int, Version> releases;
  KeysAtPath kinds;

  /// Whether some minor has that key there.
  [[nodiscard]] bool has(const std::string& path, const std::string& key) const;
  /// The path of what is under that key.
  [[nodiscard]] std::string path_under(const std::string& path, const std::string& key) const;
};

const KeyTable& talos_keys();

}  // namespace slipway::fleet
