#include "lab/kube/cluster.hpp"

#include "base/digest.hpp"

namespace slipway::lab::kube {

bool has_snapshot_checksum(std::string_view snapshot) {
  constexpr std::size_t checksum_size = 32;
  if (snapshot.size() < checksum_size) return false;
  const std::size_t size = snapshot.size() - checksum_size;
  return sha256(snapshot.substr(0, size)) == snapshot.substr(size);
}

}  // namespace slipway::lab::kube
