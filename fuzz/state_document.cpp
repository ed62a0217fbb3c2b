// The input is tried as a stored file, and then as the content of a file that is properly sealed.

#include "base/json.hpp"
#include "fuzz/targets.hpp"
#include "state/repository.hpp"

namespace slipway::fuzz {
namespace {

constexpr const char* document_name = "lab";
/// What fuzz/corpus/state/sealed holds.
constexpr std::string_view sealed_content = R"({"fleet":"site","lease":null,"data":{"id":1}})";

std::unique_ptr<state::Cipher> make_cipher(bool /*is_first_write*/ = false) {
  return std::make_unique<state::Cipher>(Secret("slipway-key-" + std::string(64, '0')), "a test");
}

class OneDocument final : public state::Store {
 public:
  explicit OneDocument(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::string location(const std::string& name) const override { return name; }
  std::optional<state::Stored> read(const std::string& /*name*/) override {
    return state::Stored{bytes_, "1"};
  }
  std::optional<std::string> write(const std::string& /*name*/, const std::string& bytes,
                                   const std::optional<std::string>& /*expected*/) override {
    bytes_ = bytes;
    return "1";
  }
  bool remove(const std::string& /*name*/, const std::string& /*expected*/) override {
    return false;
  }
  std::vector<std::string> list() override { return {document_name}; }

 private:
  std::string bytes_;
};

std::optional<std::string> try_to_open(std::string_view sealed) {
  try {
    return make_cipher()->open(document_name, sealed, document_name);
  } catch (const Error& error) {
    require_readable(error);
    return std::nullopt;
  }
}

bool try_as_document(const std::string& sealed) {
  state::Repository repository("site", std::make_unique<OneDocument>(sealed), make_cipher);
  state::Snapshot first;
  try {
    first = repository.read(document_name);
  } catch (const Error& error) {
    require_readable(error);
    return false;
  }
  repository.write(document_name, first);
  const state::Snapshot second = repository.read(document_name);
  require(second.data == first.data, "stored data reads back equal");
  require(second.lease.has_value() == first.lease.has_value(), "a lease is kept");
  require(!first.lease || second.lease->describe() == first.lease->describe(),
          "a lease keeps its holder");
  return true;
}

}  // namespace

bool state_document(std::string_view input) {
  const auto opened = try_to_open(input);
  require(!opened || *opened == sealed_content, "no other content passes for the sealed one");

  const std::string sealed = make_cipher()->seal(document_name, input);
  require(try_to_open(sealed) == input, "what was sealed opens");
  std::string damaged = sealed;
  const std::size_t choice = std::hash<std::string_view>()(input);
  char& byte = damaged[choice / 8 % damaged.size()];
  byte = static_cast<char>(byte ^ (1 << choice % 8));
  require(try_to_open(damaged).value_or(std::string(input)) == input,
          "damage never changes the content");

  return try_as_document(sealed) || opened.has_value();
}

}  // namespace slipway::fuzz
