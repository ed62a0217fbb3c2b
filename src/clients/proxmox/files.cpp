#include "clients/proxmox/files.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "clients/proxmox/api_error.hpp"
#include "clients/proxmox/replies.hpp"
#include "clients/proxmox/site.hpp"

namespace slipway::proxmox {
namespace {

std::string storage_path(const StoredFile& file) {
  return fmt::format("/nodes/{}/storage/{}", percent_encode(file.host),
                     percent_encode(file.storage));
}

}  // namespace

std::optional<Bytes> file_size(Api& api, const StoredFile& file) {
  const Value reply =
      get_rows(api, storage_path(file) + "/content", "volid", {{"content", file.content}});
  for (const Value& row : reply.items()) {
    if (row["volid"].text() == file.volume()) return size_in(row["size"]);
  }
  return std::nullopt;
}

Upid download_file(Api& api, const StoredFile& file, const std::string& url, bool verify_tls,
                   const std::string& sha256) {
  Parameters parameters = {{"content", file.content},
                           {"filename", file.name},
                           {"url", url},
                           {"verify-certificates", verify_tls ? "1" : "0"}};
  if (!sha256.empty())
    parameters.insert(parameters.end(), {{"checksum", sha256}, {"checksum-algorithm", "sha256"}});
  return to_upid(api.post(storage_path(file) + "/download-url", parameters));
}

Upid upload_file(Api& api, const StoredFile& file, Upload upload) {
  upload.content = file.content;
  upload.name = file.name;
  try {
    return to_upid(api.upload(storage_path(file) + "/upload", upload));
  } catch (const ApiError& error) {
    // pveproxy drops an upload that it refuses, before its refusal is sent.
    const std::string path = "/storage/" + file.storage;
    if (error.cause() != ApiError::Cause::no_answer ||
        privileges_at(api, path).contains("Datastore.AllocateTemplate")) {
      throw;
    }
    throw ApiError(ApiError::Cause::denied,
                   fmt::format("Proxmox refused the upload of {}: the token {} lacks "
                               "Datastore.AllocateTemplate on {}",
                               file.name, api.token_id(), path));
  }
}

Upid delete_file(Api& api, const StoredFile& file) {
  return to_upid(api.remove(storage_path(file) + "/content/" + percent_encode(file.volume())));
}

}  // namespace slipway::proxmox
