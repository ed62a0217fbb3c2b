#include "lab/services/minio.hpp"

#include "lab/process/tools.hpp"

namespace slipway::lab {

Minio::Minio(MinioOptions options) : Service(options.listen), options_(std::move(options)) {
  make_directories(folder() / "data");
  start({.arguments = {find_tool("minio"), "server", "--quiet", "--address", listen_address(),
                       "--certs-dir", folder() / "certs", folder() / "data"},
         .environment = {{"MINIO_ROOT_USER", options_.access_key},
                         {"MINIO_ROOT_PASSWORD", options_.secret_key},
                         {"MINIO_SITE_REGION", options_.region},
                         {"MINIO_UPDATE", "off"},
                         {"MINIO_BROWSER", "off"},
                         {"MINIO_CALLHOME_ENABLE", "off"}}},
        "/minio/health/cluster");
}

}  // namespace slipway::lab
