#include "base/text.hpp"
#include "base/text_file.hpp"
#include "fleet/load/context.hpp"
#include "secrets/store.hpp"

namespace slipway::secrets {
namespace {

constexpr std::size_t max_secret_bytes = std::size_t{1} << 20;

class FileStore final : public SecretStore {
 public:
  explicit FileStore(const StoreAccess& /*access*/) {}

  /// Editors end a one-line file with a newline that is no part of the token. A longer file is kept
  /// as it is, since ssh refuses a key without its last newline, and a keystore is no text.
  Secret read(const fleet::SecretRef& ref) override {
    const auto content = read_file_if_present(ref.path, max_secret_bytes);
    if (!content) return {};
    const auto text = without_byte_order_mark(*content);
    const auto line = text.substr(0, text.find_last_not_of("\r\n") + 1);
    return Secret(std::string(contains(line, "\n") ? text : line));
  }
};

void locate_file(fleet::SecretRef& ref, const fleet::Loading& context) {
  ref.path = context.path(ref.name, ref.mark).resolved;
}

std::string file_hint(const fleet::SecretRef& ref) { return "put the secret in " + ref.path; }

}  // namespace

StoreKind file_kind() {
  return {{.name = "file",
           .form = "path",
           .format = &fleet::formats::path,
           .description = "A file that holds the value.",
           .parse = locate_file},
          file_hint,
          open_as<FileStore>};
}

}  // namespace slipway::secrets
