#include "lab/machine/cidata.hpp"

#include <memory>

#include <archive.h>
#include <archive_entry.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab {
namespace {

using Files = std::map<std::string, std::string>;

bool is_labelled_cidata(std::string_view image) {
  constexpr std::size_t descriptor = 32768;  // ISO 9660's primary volume descriptor.
  if (image.size() < descriptor + 72 || image.substr(descriptor + 1, 5) != "CD001") return false;
  const std::string_view field = image.substr(descriptor + 40, 32);
  const std::string_view label = trim(field.substr(0, field.find('\0')));
  return label == "cidata" || label == "CIDATA";
}

Files read_iso(const std::string& image) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  archive_read_support_format_iso9660(reader.get());
  // libarchive takes nothing under 48 KiB for an ISO, and the kernel has no such limit.
  const std::string padded = image + std::string(64 * kib, '\0');
  Files files;
  if (archive_read_open_memory(reader.get(), padded.data(), padded.size()) != ARCHIVE_OK) {
    return files;
  }
  for (archive_entry* entry = nullptr;
       archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK;) {
    const auto size = static_cast<std::size_t>(archive_entry_size(entry));
    if (archive_entry_filetype(entry) != AE_IFREG || size > image.size()) continue;
    std::string content(size, '\0');
    if (archive_read_data(reader.get(), content.data(), size) == archive_entry_size(entry)) {
      files[archive_entry_pathname(entry)] = std::move(content);
    }
  }
  return files;
}

}  // namespace

Files read_cidata(const Hardware& hardware) {
  std::vector<Files> seeds;
  if (hardware.cloud_init) seeds.push_back(*hardware.cloud_init);
  for (const Drive& drive : hardware.drives) {
    if (drive.volume && is_labelled_cidata(drive.volume->image)) {
      seeds.push_back(read_iso(drive.volume->image));
    }
  }
  // A real guest takes whichever it finds first.
  if (seeds.size() > 1) throw Error("several volumes are labelled cidata");
  return seeds.empty() ? Files() : seeds.front();
}

}  // namespace slipway::lab
