#include "fleet/model/ranges.hpp"

#include <algorithm>

namespace slipway::fleet {

IpRanges tidy(IpRanges ranges) {
  std::ranges::sort(ranges);
  IpRanges joined;
  for (const IpRange& range : ranges) {
    if (!joined.empty() && range.first.bits <= std::uint64_t{joined.back().last.bits} + 1) {
      joined.back().last = std::max(joined.back().last, range.last);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

IpRanges without(const IpRanges& ranges, const IpRange& cut) {
  IpRanges left;
  for (const IpRange& range : ranges) {
    if (!range.overlaps(cut)) {
      left.push_back(range);
      continue;
    }
    if (range.first < cut.first) left.push_back({range.first, cut.first.plus(-1)});
    if (cut.last < range.last) left.push_back({cut.last.plus(1), range.last});
  }
  return left;
}

std::uint64_t count_addresses(const IpRanges& ranges) {
  std::uint64_t count = 0;
  for (const IpRange& range : ranges) count += range.size();
  return count;
}

bool holds(const IpRanges& ranges, Ipv4 address) {
  return std::ranges::any_of(ranges, [&](const IpRange& range) { return range.contains(address); });
}

IpRange host_range(const Cidr& subnet) {
  return {subnet.range().first.plus(1), subnet.range().last.plus(-1)};
}

}  // namespace slipway::fleet
