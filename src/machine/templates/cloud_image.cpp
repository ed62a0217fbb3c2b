#include "machine/templates/cloud_image.hpp"

#include <array>
#include <fstream>

#include <fmt/core.h>
#include <openssl/evp.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::templates {
namespace {

/// In pieces, as an image may be larger than memory.
std::string checksum_of_file(const std::string& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  bool is_sound = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  std::ifstream file(path, std::ios::binary);
  std::string block(mib, '\0');
  while (is_sound && file) {
    file.read(block.data(), std::ssize(block));
    is_sound =
        EVP_DigestUpdate(context.get(), block.data(), static_cast<std::size_t>(file.gcount())) == 1;
  }
  std::array<unsigned char, 32> digest{};
  if (!is_sound || !file.eof() || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1)
    throw Error("cannot read back " + path, "check that TMPDIR has room");
  return hex_encode(std::string(digest.begin(), digest.end()));
}

}  // namespace

std::string file_name_of(const fleet::CloudImage& image) {
  const std::string path = Url::parse(image.url).value_or(Url()).path;
  // Ubuntu's .img is a qcow2.
  const char* format = path.ends_with(".raw") ? "raw" : path.ends_with(".vmdk") ? "vmdk" : "qcow2";
  return fmt::format("cloud-{}.{}", image.sha256.substr(0, 16), format);
}

std::string LocalImage::path(const std::function<bool(Bytes, Bytes)>& on_progress) {
  const std::lock_guard lock(mutex_);
  if (!folder_) folder_ = std::make_unique<TempDir>();
  std::string path = *folder_ / "image";
  if (checksum_.empty()) {
    HttpRequest request{
        .url = image_.url, .download_to = path, .timeout = 10min, .on_progress = on_progress};
    request.tls = static_cast<const TlsSettings&>(image_.tls);
    const HttpResponse response = http_.send(request);
    if (response.status != 200) {
      throw Error(response.status >= 500 ? ErrorKind::transient : ErrorKind::failed,
                  fmt::format("cannot download {}: its server answered {}", printable(image_.url),
                              response.status),
                  "check image.url");
    }
    checksum_ = checksum_of_file(path);
  }
  if (checksum_ != image_.sha256) {
    throw Error(fmt::format("{} has the SHA-256 {}, not {}", printable(image_.url), checksum_,
                            image_.sha256),
                "compare image.sha256 with the publisher's list; a URL that says `current` or "
                "`latest` changes, so use a dated one");
  }
  return path;
}

}  // namespace slipway::templates
