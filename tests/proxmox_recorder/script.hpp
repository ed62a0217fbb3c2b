#pragma once

// The lines of tests/lab_proxmox/recordings/scenario.txt, whose head explains them.

#include <map>
#include <string>
#include <vector>

namespace slipway::recorder {

struct Line {
  int number = 0;
  /// The words before the method, such as "as" with "limited", or "shape" with "".
  std::map<std::string, std::string> options = {};
  std::string method = {};
  std::string path = {};
  /// Still percent-encoded.
  std::vector<std::string> parameters = {};

  /// "" unless it has that option.
  [[nodiscard]] std::string option(const std::string& name) const;
  /// What a recording knows it by: who sends what.
  [[nodiscard]] std::string call() const;
};

/// Throws Error, which names the line.
std::vector<Line> parse_script(const std::string& text);

}  // namespace slipway::recorder
