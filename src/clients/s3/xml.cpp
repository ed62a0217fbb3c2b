#include "clients/s3/xml.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::s3 {

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string open = fmt::format("<{}>", name);
  const std::string close = fmt::format("</{}>", name);
  std::vector<std::string_view> found;
  for (std::size_t start = xml.find(open); start != std::string_view::npos;
       start = xml.find(open, start)) {
    start += open.size();
    const std::size_t end = xml.find(close, start);
    if (end == std::string_view::npos) break;
    found.push_back(xml.substr(start, end - start));
  }
  return found;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const auto elements = xml_elements(xml, name);
  if (elements.empty()) return {};
  // The ampersand comes last, so that nothing is unescaped twice.
  constexpr std::pair<std::string_view, std::string_view> entities[] = {
      {"&lt;", "<"},   {"&gt;", ">"},  {"&quot;", "\""}, {"&#34;", "\""},
      {"&apos;", "'"}, {"&#39;", "'"}, {"&amp;", "&"}};
  std::string text(elements.front());
  for (const auto& [entity, character] : entities) text = replace_all(text, entity, character);
  return text;
}

}  // namespace slipway::s3
