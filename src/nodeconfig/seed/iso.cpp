#include <memory>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "nodeconfig/seed/seed.hpp"

namespace slipway::nodeconfig {
namespace {

la_ssize_t append(archive* /*writer*/, void* image, const void* bytes, std::size_t size) {
  static_cast<std::string*>(image)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

void require(archive* writer, bool succeeded) {
  if (succeeded) return;
  const char* reason = archive_error_string(writer);
  throw Error(fmt::format("cannot make a first-boot ISO: {}", reason != nullptr ? reason : "?"),
              "check that the temporary folder (TMPDIR) is writable and has room");
}

void add_file(archive* writer, const char* name, const std::string& content) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  const auto size = static_cast<la_ssize_t>(content.size());
  archive_entry_set_pathname(entry.get(), name);
  archive_entry_set_mode(entry.get(), AE_IFREG | 0400);
  archive_entry_set_nlink(entry.get(), 1);
  archive_entry_set_size(entry.get(), size);
  require(writer, archive_write_header(writer, entry.get()) == ARCHIVE_OK &&
                      archive_write_data(writer, content.data(), content.size()) == size);
}

}  // namespace

Secret seed_iso(const Seed& seed) {
  std::string image;
  const std::unique_ptr<archive, decltype(&archive_write_free)> owner(archive_write_new(),
                                                                      archive_write_free);
  archive* writer = owner.get();
  // The default padding stays: Linux reads ahead on a CD, and can fail near the end of a bare one.
  require(writer, archive_write_set_format_iso9660(writer) == ARCHIVE_OK &&
                      archive_write_set_options(writer, "volume-id=cidata,joliet,rockridge") ==
                          ARCHIVE_OK &&
                      archive_write_set_bytes_in_last_block(writer, 1) == ARCHIVE_OK &&
                      archive_write_open(writer, &image, nullptr, append, nullptr) == ARCHIVE_OK);
  add_file(writer, "user-data", seed.user_data.reveal());
  add_file(writer, "meta-data", seed.meta_data);
  add_file(writer, "network-config", seed.network_config);
  require(writer, archive_write_close(writer) == ARCHIVE_OK);
  return Secret(std::move(image));
}

}  // namespace slipway::nodeconfig
