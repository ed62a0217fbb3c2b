#include "lab/talos/seed.hpp"

#include <memory>

#include <archive.h>
#include <archive_entry.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/machine/os_image.hpp"

namespace slipway::lab::talos {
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

Files read_volume(const Hardware& hardware) {
  std::vector<Files> seeds;
  if (hardware.cloud_init) seeds.push_back(*hardware.cloud_init);
  for (const Drive& drive : hardware.drives) {
    if (drive.volume && is_labelled_cidata(drive.volume->image)) {
      seeds.push_back(read_iso(drive.volume->image));
    }
  }
  // Real Talos takes whichever it finds first.
  if (seeds.size() > 1) throw Error("several volumes are labelled cidata");
  return seeds.empty() ? Files() : seeds.front();
}

Files download_files(const std::string& base, const Download& download) {
  Files files;
  for (const char* name : {"user-data", "meta-data", "network-config"}) {
    try {
      files[name] = download(base + name);
    } catch (const Error&) {
      // Each file is optional.
    }
  }
  return files;
}

}  // namespace

Seed read_seed(const Hardware& hardware, const Download& download) {
  Files options;
  for (const std::string& option : split(hardware.serial, ';')) {
    const std::size_t equals = option.find('=');
    if (equals != std::string::npos) options[option.substr(0, equals)] = option.substr(equals + 1);
  }
  Files files = options["ds"] == "nocloud-net" && !options["s"].empty()
                    ? download_files(options["s"], download)
                    : read_volume(hardware);
  Seed seed;
  std::string cloud_config_hostname;
  if (files.contains("user-data")) {
    const std::string text =
        decompress(files["user-data"], Compression::gz).value_or(files["user-data"]);
    const std::string_view first_line = trim(std::string_view(text).substr(0, text.find('\n')));
    if (first_line == "#cloud-config") {
      cloud_config_hostname = parse_yaml(text)["hostname"].text();
    } else if (first_line == "#include") {
      seed.config_url = trim(text.substr(first_line.size()));
    } else {
      seed.machine_config = text;
    }
  }
  if (!files.contains("network-config")) return seed;

  const Value network = parse_yaml(files["network-config"]);
  const Value meta = parse_yaml(files["meta-data"]);
  seed.platform.set("network", network.contains("network") ? network["network"] : network);
  for (const std::string& hostname : {cloud_config_hostname, meta["local-hostname"].text(),
                                      meta["hostname"].text(), options["h"]}) {
    if (!hostname.empty()) seed.platform.set("hostname", hostname);
  }
  return seed;
}

}  // namespace slipway::lab::talos
