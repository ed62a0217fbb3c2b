#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/http.hpp"
#include "base/url.hpp"
#include "base/value.hpp"

namespace slipway::lab::doppler {

struct Token {
  /// One that starts with `dp.st.` is a service token, which implies the project and config.
  std::string key;
  bool may_write = false;
  std::string name = "lab";
};

struct Setup {
  std::string project = "lab";
  std::string config = "prd";
  std::vector<Token> tokens = {{"dp.st.prd.lab"}};
  /// Raw values, in which `${NAME}` refers to another secret.
  std::map<std::string, std::string> secrets = {};
};

/// Edit them at any time.
struct Faults {
  /// How many of the next requests get `status`. A 429 says to retry after a second.
  int failures = 0;
  int status = 429;
};

/// api.doppler.com, for one config. Not thread-safe.
class Simulator {
 public:
  explicit Simulator(Setup setup = {}) : state_(std::move(setup)) {}

  /// Of the URL, only path and query matter.
  HttpResponse handle(const HttpRequest& request);
  Faults& faults() { return faults_; }
  /// The secrets and tokens as they are now, to read or to change as their owner would.
  Setup& state() { return state_; }

 private:
  HttpResponse route(const HttpRequest& request, const Token& token);
  void check_scope(const Token& token, const Value& parameters) const;
  /// With references expanded, Doppler's own three added, and narrowed to the wanted names.
  [[nodiscard]] Value computed(const std::string& wanted = {}) const;
  [[nodiscard]] Value listing(const std::string& wanted = {}) const;
  void write(const Value& body);
  Value mint(const Value& body);

  Setup state_;
  Faults faults_;
};

}  // namespace slipway::lab::doppler
