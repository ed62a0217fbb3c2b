#include "lab/talos/seed.hpp"

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/machine/cidata.hpp"
#include "lab/machine/os_image.hpp"

namespace slipway::lab::talos {
namespace {

using Files = std::map<std::string, std::string>;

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
                    : read_cidata(hardware);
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
