#pragma once

// A stand-in for an operating system's image: a few hundred bytes that say what would boot. They
// start with the real format's magic number, and compression is real, so a client handles them
// as it would the real file.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace slipway::lab {

enum class ImageFormat { raw, qcow2, iso };

struct OsImage {
  /// "talos", "ubuntu" or "debian".
  std::string os;
  /// With the `v` for Talos.
  std::string version;
  /// "nocloud", "metal" and so on.
  std::string platform = {};
  std::string architecture = "amd64";
  bool secure_boot = false;
  /// Empty unless the Image Factory made it.
  std::string schematic = {};
  std::string schematic_text = {};
  /// As in "siderolabs/qemu-guest-agent". For a cloud image, the packages that it already has.
  std::vector<std::string> extensions = {};
  std::vector<std::string> kernel_args = {};
  ImageFormat format = ImageFormat::raw;
  /// The size of a disk that is imported from it.
  Bytes virtual_size = 0;

  bool operator==(const OsImage&) const = default;
};

std::string encode_image(const OsImage& image);
/// nullopt for anything that would not boot, such as a blank disk or a still-compressed image.
std::optional<OsImage> decode_image(std::string_view bytes);
bool is_qcow2(std::string_view bytes);

enum class Compression { xz, gz, zst, bz2 };

/// From a file name's ending, without the dot.
std::optional<Compression> parse_compression(std::string_view ending);
std::string compress(std::string_view bytes, Compression compression);
/// nullopt unless the bytes are whole, and compressed in that way.
std::optional<std::string> decompress(std::string_view bytes, Compression compression);

}  // namespace slipway::lab
