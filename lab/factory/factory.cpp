#include "lab/factory/factory.hpp"

#include <array>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/yaml.hpp"
#include "lab/factory/schematic.hpp"

namespace slipway::lab {
namespace {

constexpr Bytes disk_size = 4248 * mib;

class Refusal : public Error {
 public:
  Refusal(int code, const std::string& message) : Error(message), status(code) {}
  int status;
};

std::vector<std::string> official_extensions() {
  std::vector<std::string> names = split(
      "amd-ucode amdgpu binfmt-misc bnx2-bnx2x btrfs chelsio-drivers chelsio-firmware cloudflared "
      "crun drbd dvb-cx23885 ecr-credential-provider fuse3 gasket-driver glibc gvisor "
      "gvisor-debug hello-world-service i915 intel-ice-firmware intel-ucode iscsi-tools "
      "kata-containers lldpd mdadm mei metal-agent nebula newt nfs-utils nfsd nfsrahead "
      "nonfree-kmod-nvidia-lts nonfree-kmod-nvidia-production nut-client "
      "nvidia-container-toolkit-lts nvidia-container-toolkit-production nvidia-fabricmanager-lts "
      "nvidia-fabricmanager-production nvidia-open-gpu-kernel-modules-lts "
      "nvidia-open-gpu-kernel-modules-production nvme-cli qemu-guest-agent qlogic-firmware "
      "realtek-firmware spin stargz-snapshotter tailscale thunderbolt uinput usb-modem-drivers "
      "util-linux-tools v4l-uvc-drivers vmtoolsd-guest-agent wasmedge xdma-driver xen-guest-agent "
      "youki zerotier zfs",
      ' ');
  for (std::string& name : names) name.insert(0, "siderolabs/");
  return names;
}

HttpResponse reply(int status, const std::string& type, std::string body) {
  static const std::map<int, std::string> reasons = {{200, "OK"},
                                                     {201, "Created"},
                                                     {400, "Bad Request"},
                                                     {402, "Payment Required"},
                                                     {403, "Forbidden"},
                                                     {404, "Not Found"},
                                                     {429, "Too Many Requests"},
                                                     {502, "Bad Gateway"},
                                                     {503, "Service Unavailable"}};
  const auto reason = reasons.find(status);
  return {status,
          reason == reasons.end() ? "Internal Server Error" : reason->second,
          {{"Content-Type", type}},
          std::move(body)};
}

HttpResponse json_reply(int status, const Value& body) {
  return reply(status, "application/json", to_json(body) + "\n");
}

HttpResponse text_reply(int status, const std::string& message) {
  return reply(status, "text/plain; charset=utf-8", message + "\n");
}

std::string known_version(const std::string& version) {
  std::string tag = version.starts_with('v') ? version : "v" + version;
  if (!is_one_of(tag, ImageFactory::versions())) {
    throw Refusal(404, "version " + tag.substr(1) + " is not available");
  }
  return tag;
}

bool strip_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

bool is_platform(const std::string& name) {
  return is_one_of(name, {"nocloud", "metal", "openstack", "aws", "azure", "gcp", "hcloud"});
}

Value extension_list(const std::string& version) {
  Value list = Value::list();
  for (const std::string& name : official_extensions()) {
    list.push(Value::map({{"name", name},
                          {"ref", "ghcr.io/" + name + ":" + version},
                          {"digest", "sha256:" + sha256_hex(name + version)},
                          {"author", "Sidero Labs"},
                          {"description", ""}}));
  }
  return list;
}

}  // namespace

ImageFactory::ImageFactory(std::string host) : host_(std::move(host)) {
  add_schematic(Value::map());
}

std::vector<std::string> ImageFactory::versions() {
  constexpr std::array<std::pair<int, int>, 6> last_patch = {
      {{9, 6}, {10, 9}, {11, 6}, {12, 12}, {13, 9}, {14, 2}}};
  std::vector<std::string> tags;
  for (const auto& [minor, last] : last_patch) {
    for (int patch = 0; patch <= last; ++patch) {
      tags.push_back("v1." + std::to_string(minor) + "." + std::to_string(patch));
    }
  }
  return tags;
}

void ImageFactory::fail_next(int count, int status) {
  failures_left_ = count;
  failure_status_ = status;
}

std::string ImageFactory::add_schematic(const Value& schematic) {
  std::string id = sha256_hex(canonical_schematic(schematic));
  schematics_[id] = schematic;
  return id;
}

HttpResponse ImageFactory::handle(const HttpRequest& request, Caller caller) {
  if (refuses_hosts_ && caller == Caller::proxmox_host) return text_reply(403, "Forbidden");
  if (failures_left_ > 0) {
    --failures_left_;
    return text_reply(failure_status_, "try again later");
  }
  const auto url = Url::parse(request.url);
  const std::string path = url ? url->path : request.url.substr(0, request.url.find('?'));
  try {
    if (request.method != "HEAD") return route(request.method, path, request.body);
    HttpResponse response = route("GET", path, "");
    response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
    response.body.clear();
    return response;
  } catch (const Refusal& refusal) {
    return text_reply(refusal.status, refusal.what());
  } catch (const Error& error) {
    return text_reply(400, error.what());
  }
}

HttpResponse ImageFactory::route(const std::string& method, const std::string& path,
                                 const std::string& body) {
  if (method == "POST" && path == "/schematics") {
    const Value schematic = parse_yaml(body);
    return json_reply(201, Value::map({{"id", add_schematic(schematic)},
                                       {"schematic", canonical_schematic(schematic)}}));
  }
  const std::vector<std::string> parts = split(path, '/');
  if (method == "GET" && path == "/versions") return json_reply(200, Value::strings(versions()));
  if (method == "GET" && parts.size() == 5) {
    if (parts[1] == "image") return serve_image(parts[2], parts[3], parts[4]);
    if (parts[1] == "version" && path.ends_with("/extensions/official")) {
      return json_reply(200, extension_list(known_version(parts[2])));
    }
  }
  return text_reply(404, "404 page not found");
}

OsImage ImageFactory::build(const std::string& id, const std::string& version) const {
  const auto found = schematics_.find(id);
  if (found == schematics_.end()) throw Refusal(404, "schematic ID \"" + id + "\" not found");
  const Value& customization = found->second["customization"];
  OsImage image{.os = "talos",
                .version = known_version(version),
                .schematic = id,
                .schematic_text = canonical_schematic(found->second),
                .extensions = customization["systemExtensions"]["officialExtensions"].to_strings(),
                .kernel_args = customization["extraKernelArgs"].to_strings(),
                .virtual_size = disk_size};
  for (std::string& name : image.extensions) {
    for (const auto& [older, newer] :
         {std::pair("siderolabs/i915-ucode", "siderolabs/i915"),
          {"siderolabs/amdgpu-firmware", "siderolabs/amdgpu"},
          {"siderolabs/nvidia-container-toolkit", "siderolabs/nvidia-container-toolkit-lts"}}) {
      if (name == older) name = newer;
    }
    if (is_one_of(name, official_extensions())) continue;
    throw Refusal(400, "error enhancing profile from schematic: official extension \"" + name +
                           "\" is not available for Talos version " + image.version);
  }
  return image;
}

HttpResponse ImageFactory::serve_image(const std::string& id, const std::string& version,
                                       const std::string& file) const {
  OsImage image = build(id, version);
  if (file.ends_with(".sha256") || file.ends_with(".sha512")) {
    throw Refusal(402, "checksums are an enterprise feature");
  }
  std::string name = file;
  std::optional<Compression> compression;
  for (const std::string ending : {"xz", "gz", "zst"}) {
    if (!compression && strip_suffix(name, "." + ending)) compression = parse_compression(ending);
  }
  bool is_valid = true;
  if (strip_suffix(name, ".qcow2")) {
    image.format = ImageFormat::qcow2;
  } else if (!compression && strip_suffix(name, ".iso")) {
    image.format = ImageFormat::iso;
  } else {
    is_valid = strip_suffix(name, ".raw");
  }
  image.secure_boot = strip_suffix(name, "-secureboot");
  if (strip_suffix(name, "-arm64")) {
    image.architecture = "arm64";
  } else if (!strip_suffix(name, "-amd64")) {
    is_valid = false;
  }
  if (!is_valid || !is_platform(name)) {
    throw Refusal(400, "error parsing profile from path: invalid profile path: \"" + file + "\"");
  }
  image.platform = name;
  const std::string bytes = encode_image(image) + std::string(edition_, '\n');
  HttpResponse response =
      reply(200, "application/octet-stream", compression ? compress(bytes, *compression) : bytes);
  response.headers.emplace_back("Content-Disposition", "attachment; filename=\"" + file + "\"");
  return response;
}

OsImage ImageFactory::resolve_installer(std::string_view reference) const {
  const std::string name(reference.substr(0, reference.find('@')));
  const std::size_t colon = name.rfind(':');
  const std::string tag = colon == std::string::npos ? "latest" : name.substr(colon + 1);
  const std::vector<std::string> parts = split(name.substr(0, colon), '/');
  const auto failure = [&](const std::string& cause) {
    return Error("failed to resolve reference \"" + std::string(reference) + "\": " + cause);
  };
  if (!is_one_of(tag, versions())) throw failure("not found");
  if (name == "ghcr.io/siderolabs/installer:" + tag && !tag.starts_with("v1.14.")) {
    return {.os = "talos", .version = tag, .platform = "metal", .virtual_size = disk_size};
  }
  if (parts.size() != 3 || parts[0] != host_) throw failure("not found");
  std::string flavour = parts[1];
  const bool secure_boot = strip_suffix(flavour, "-secureboot");
  if (flavour == "installer") flavour = "metal-installer";
  if (!strip_suffix(flavour, "-installer") || !is_platform(flavour)) throw failure("not found");
  try {
    OsImage image = build(parts[2], tag);
    image.platform = flavour;
    image.secure_boot = secure_boot;
    return image;
  } catch (const Refusal& refusal) {
    throw failure(refusal.what());
  }
}

}  // namespace slipway::lab
