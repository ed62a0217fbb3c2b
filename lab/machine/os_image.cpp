#include "lab/machine/os_image.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <archive.h>
#include <archive_entry.h>

#include "base/error.hpp"
#include "base/json.hpp"

namespace slipway::lab {
namespace {

constexpr std::string_view marker = "slipway-lab image\n";
constexpr std::string_view qcow2_magic{"QFI\xfb", 4};
constexpr std::size_t sector = 512;

/// That of an empty version 2 image, which qemu-img opens and converts. Its tables lie past the end
/// of the file, where they read as zeros.
std::string qcow2_header(Bytes virtual_size) {
  constexpr int cluster_bits = 16;
  constexpr Bytes cluster = Bytes{1} << cluster_bits;
  constexpr Bytes per_l1_entry = cluster * (cluster / 8);
  std::string header(qcow2_magic);
  const auto add = [&](int width, std::int64_t number) {
    while (width-- > 0) header += static_cast<char>(number >> (8 * width));
  };
  add(4, 2);                // The version.
  header.append(12, '\0');  // No backing file.
  add(4, cluster_bits);
  add(8, virtual_size);
  add(4, 0);  // No encryption.
  add(4, (virtual_size + per_l1_entry - 1) / per_l1_entry);
  add(8, 2 * cluster);      // Where the L1 table is.
  add(8, cluster);          // Where the refcount table is,
  add(4, 1);                // and its length in clusters.
  header.append(20, '\0');  // No snapshots, and the end of the extensions.
  return header;
}

std::string header_of(ImageFormat format, Bytes virtual_size = 0) {
  if (format == ImageFormat::qcow2) return qcow2_header(virtual_size);
  if (format == ImageFormat::iso) return std::string(32768, '\0') + "\1CD001\1";
  return std::string(sector - 2, '\0') + "\x55\xaa" + "EFI PART";
}

int filter_of(Compression compression) {
  constexpr std::array filters = {ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD,
                                  ARCHIVE_FILTER_BZIP2};
  return filters.at(static_cast<std::size_t>(compression));
}

la_ssize_t append_to_string(archive* /*writer*/, void* text, const void* data, std::size_t size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

std::string encode_image(const OsImage& image) {
  const Value facts = Value::map({{"os", image.os},
                                  {"version", image.version},
                                  {"platform", image.platform},
                                  {"architecture", image.architecture},
                                  {"secureBoot", image.secure_boot},
                                  {"schematic", image.schematic},
                                  {"schematicText", image.schematic_text},
                                  {"extensions", Value::strings(image.extensions)},
                                  {"kernelArgs", Value::strings(image.kernel_args)},
                                  {"virtualSize", image.virtual_size}});
  return header_of(image.format, image.virtual_size) + std::string(marker) + to_json(facts) + "\n";
}

std::optional<OsImage> decode_image(std::string_view bytes) {
  for (const ImageFormat format : {ImageFormat::raw, ImageFormat::qcow2, ImageFormat::iso}) {
    const std::string header = header_of(format);
    const bool has_header =
        format == ImageFormat::qcow2 ? is_qcow2(bytes) : bytes.starts_with(header);
    const std::string_view rest = bytes.substr(std::min(header.size(), bytes.size()));
    if (!has_header || !rest.starts_with(marker)) continue;
    const Value facts = try_parse_json(rest.substr(marker.size()));
    if (!facts.is_map()) return std::nullopt;
    return OsImage{.os = facts["os"].text(),
                   .version = facts["version"].text(),
                   .platform = facts["platform"].text(),
                   .architecture = facts["architecture"].text(),
                   .secure_boot = facts["secureBoot"].is_true(),
                   .schematic = facts["schematic"].text(),
                   .schematic_text = facts["schematicText"].text(),
                   .extensions = facts["extensions"].to_strings(),
                   .kernel_args = facts["kernelArgs"].to_strings(),
                   .format = format,
                   .virtual_size = facts["virtualSize"].to_int().value_or(0)};
  }
  return std::nullopt;
}

bool is_qcow2(std::string_view bytes) { return bytes.starts_with(qcow2_magic); }

std::optional<Compression> parse_compression(std::string_view ending) {
  if (ending == "xz") return Compression::xz;
  if (ending == "gz") return Compression::gz;
  if (ending == "zst") return Compression::zst;
  if (ending == "bz2") return Compression::bz2;
  return std::nullopt;
}

std::string compress(std::string_view bytes, Compression compression) {
  std::string result;
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive* writer = owner.get();
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_add_filter(writer, filter_of(compression));
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_per_block(writer, 0);
  // The same image must always have the same checksum.
  if (compression == Compression::gz) {
    archive_write_set_filter_option(writer, "gzip", "timestamp", nullptr);
  }
  if (archive_write_open(writer, &result, nullptr, append_to_string, nullptr) != ARCHIVE_OK ||
      archive_write_header(writer, entry.get()) != ARCHIVE_OK ||
      archive_write_data(writer, bytes.data(), bytes.size()) < 0 ||
      archive_write_close(writer) != ARCHIVE_OK) {
    throw Error("libarchive cannot compress an image");
  }
  return result;
}

std::optional<std::string> decompress(std::string_view bytes, Compression compression) {
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  archive_read_support_filter_by_code(reader, filter_of(compression));
  archive_read_support_format_raw(reader);
  archive_entry* entry = nullptr;
  if (archive_read_open_memory(reader, bytes.data(), bytes.size()) != ARCHIVE_OK ||
      archive_read_next_header(reader, &entry) != ARCHIVE_OK ||
      archive_filter_code(reader, 0) != filter_of(compression)) {
    return std::nullopt;
  }
  std::string result;
  std::array<char, 16384> block{};
  while (const la_ssize_t count = archive_read_data(reader, block.data(), block.size())) {
    if (count < 0) return std::nullopt;
    result.append(block.data(), static_cast<std::size_t>(count));
  }
  return result;
}

}  // namespace slipway::lab
