#include "tests/real_talos/registry.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::test {

Registry::Registry(std::string folder)
    : folder_(std::move(folder)),
      server_({}, [this](const HttpRequest& request) { return answer(request); }) {}

Value Registry::keep(const std::string& type, std::string bytes) {
  const std::string digest = "sha256:" + sha256_hex(bytes);
  Value descriptor = Value::map({{"mediaType", "application/vnd.oci.image." + type},
                                 {"digest", digest},
                                 {"size", bytes.size()}});
  blobs_[digest] = std::move(bytes);
  return descriptor;
}

HttpResponse Registry::answer(const HttpRequest& request) {
  constexpr const char* manifest_type = "application/vnd.oci.image.manifest.v1+json";
  const std::vector<std::string> steps = split(Url::parse(request.url).value().path, '/');
  if (steps.size() < 5) return {200};
  const std::string& name = steps[steps.size() - 3];
  const std::string file = join_path(folder_, name + ".tar");
  if (!path_exists(file)) return {404};
  const std::lock_guard lock(mutex_);
  if (!blobs_.contains(name)) {
    const Value layer = keep("layer.v1.tar", read_file(file, gib));
    Value config =
        parse_json(R"({"architecture": "amd64", "os": "linux", "rootfs": {"type": "layers"},
        "config": {"Entrypoint": ["/entrypoint"], "Env": ["PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin"]}})");
    config.at("rootfs").at("diff_ids").push(layer["digest"]);
    blobs_[name] = to_json(Value::map({{"schemaVersion", 2},
                                       {"mediaType", manifest_type},
                                       {"config", keep("config.v1+json", to_json(config))},
                                       {"layers", Value::list({layer})}}));
  }
  const bool is_manifest = steps[steps.size() - 2] == "manifests";
  const std::string& bytes = blobs_[is_manifest ? name : steps.back()];
  return {.status = 200,
          .headers = {{"Content-Type", is_manifest ? manifest_type : "application/octet-stream"},
                      {"Content-Length", std::to_string(bytes.size())},
                      {"Docker-Content-Digest",
                       is_manifest ? "sha256:" + sha256_hex(bytes) : steps.back()}},
          .body = request.method == "HEAD" ? "" : bytes};
}

}  // namespace slipway::test
