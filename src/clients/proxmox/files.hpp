#pragma once

#include <optional>
#include <string>

#include "clients/proxmox/tasks.hpp"

namespace slipway::proxmox {

/// A file on a storage, as one host sees it.
struct StoredFile {
  std::string host;
  std::string storage;
  /// "iso" or "import".
  std::string content;
  std::string name;

  /// As in "local:iso/a.iso".
  [[nodiscard]] std::string volume() const { return storage + ":" + content + "/" + name; }
};

/// nullopt when it is not there. A file that is still being uploaded has a size already.
std::optional<Bytes> file_size(Api& api, const StoredFile& file);
/// The host fetches it; the file appears only when whole.
Upid download_file(Api& api, const StoredFile& file, const std::string& url, bool verify_tls,
                   const std::string& sha256 = {});
/// Overwrites. The upload's content type and name are taken from the file.
Upid upload_file(Api& api, const StoredFile& file, Upload upload);
Upid delete_file(Api& api, const StoredFile& file);

}  // namespace slipway::proxmox
