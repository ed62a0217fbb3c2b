#pragma once

#include <string>
#include <string_view>

namespace slipway::map {

struct Attributes {
  std::string classes = {};
  std::string style = {};
  /// Shown under the pointer.
  std::string title = {};
};

/// Markup. Text becomes markup only by being escaped, so no name can be read as a tag.
class Html {
 public:
  Html() = default;
  Html(const std::string& text);
  Html(const char* text) : Html(std::string(text)) {}

  static Html element(std::string_view tag, const Attributes& attributes, const Html& content = {});
  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return first += second; }
  [[nodiscard]] const std::string& markup() const { return markup_; }
  [[nodiscard]] bool empty() const { return markup_.empty(); }

 private:
  std::string markup_;
};

inline Html box(const Attributes& attributes, const Html& content = {}) {
  return Html::element("div", attributes, content);
}
inline Html span(const Attributes& attributes, const Html& content = {}) {
  return Html::element("span", attributes, content);
}

/// A whole document, with the style sheet in it.
std::string page(const std::string& title, const Html& body);

}  // namespace slipway::map
