#pragma once

#include <memory>
#include <string>
#include <utility>

namespace slipway {

/// Text that cannot be printed or formatted: search for reveal() to find every way out.
class Secret {
 public:
  Secret() : Secret(std::string()) {}
  explicit Secret(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}

  [[nodiscard]] const std::string& reveal() const { return *text_; }
  [[nodiscard]] bool empty() const { return text_->empty(); }
  bool operator==(const Secret& other) const { return *text_ == *other.text_; }

 private:
  // Behind a pointer so that a dump of the enclosing object's bytes does not show it.
  std::shared_ptr<const std::string> text_;
};

}  // namespace slipway
