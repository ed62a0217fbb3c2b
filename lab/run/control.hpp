#pragma once

// How `slipway-lab calls`, `console` and `fault` reach the lab that they run in.

#include <functional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "lab/server/http_server.hpp"

namespace slipway::lab {

/// Takes the words after `slipway-lab`, and returns what to print.
using ControlHandler = std::function<std::string(const std::vector<std::string>& words)>;

class ControlServer {
 public:
  explicit ControlServer(const ControlHandler& handler);

  /// What ask_lab() needs in its environment.
  [[nodiscard]] Environment variables() const;

 private:
  /// Without namespaces every user of the machine can reach the port, but not guess this.
  std::string path_;
  HttpServer server_;
};

/// Throws what the handler threw, or Error (bad_input) outside a lab.
std::string ask_lab(const std::vector<std::string>& words);

}  // namespace slipway::lab
