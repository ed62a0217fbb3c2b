#pragma once

// Enough for S3's replies, whose inner elements have no attributes and never nest in themselves.

#include <string>
#include <string_view>
#include <vector>

namespace slipway::s3 {

/// What lies inside each element of that name, still escaped.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);
/// The text of the first one, or "".
std::string xml_text(std::string_view xml, std::string_view name);

}  // namespace slipway::s3
