#include "machine/vm/stamp.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::vm {
namespace {

constexpr std::string_view stamp_prefix = "slipway-state:";

}  // namespace

std::optional<Stamp> Stamp::find_in(const std::string& description) {
  for (const std::string& line : split(description, '\n')) {
    const std::vector<std::string> words = split(trim(line), ' ');
    if (words.size() < 4 || words[0] != stamp_prefix) continue;
    if (const auto number = parse_int(words[2])) return Stamp{words[1], *number, words[3]};
  }
  return std::nullopt;
}

std::string Stamp::put_in(const std::string& description) const {
  std::vector<std::string> lines = split(trim(description), '\n');
  const auto earlier = std::ranges::find_if(
      lines, [](const std::string& line) { return find_in(line).has_value(); });
  (earlier != lines.end() ? *earlier : lines.emplace_back()) =
      fmt::format("{} {} {} {}", stamp_prefix, cluster_id, serial, run);
  return join(lines, "\n");
}

bool Stamp::is_news_to(const Stamp& own) const {
  return cluster_id == own.cluster_id &&
         (serial > own.serial || (serial == own.serial && run != own.run));
}

}  // namespace slipway::vm
