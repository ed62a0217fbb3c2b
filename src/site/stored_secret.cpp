#include "site/stored_secret.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::site {
namespace {

using engine::Action;

/// The server gives keys back in an order of its own.
std::string digest_of(const Value& content) {
  std::map<std::string, Value> sorted;
  for (const Value::Entry& entry : content.entries()) sorted[entry.key] = entry.value;
  Value canonical = Value::map();
  for (const auto& [key, value] : sorted) canonical.set(key, value);
  return sha256_hex(to_json(canonical));
}

}  // namespace

Finding StoredSecret::examine_wanted() {
  openbao::Client& bao = context_.secrets.openbao();
  const std::string& path = wanted_->path;
  const auto live = bao.read_secret(path);
  if (live && record().is_null()) {
    return refusal(fmt::format("OpenBao has a secret {} that the state of cluster {} does not know",
                               address().name, context_.cluster),
                   "if nothing uses it, delete it");
  }
  const auto content = wanted_->content();
  if (!content) return after(wanted_->source, "from " + wanted_->source);
  if (live == content) return {};

  // Until the write is known to have landed, either content is ours.
  Value digests = Value::list({digest_of(*content)});
  if (live) digests.push(digest_of(*live));
  const Value intent = Value::map(
      {{"read", bao.data_path(path)}, {"delete", bao.metadata_path(path)}, {"digests", digests}});
  return change(live ? Action::update : Action::create,
                live ? "it differs from " + wanted_->source : "from " + wanted_->source,
                [this, &bao, intent, content] {
                  remember(intent);
                  bao.write_secret(wanted_->path, *content);
                });
}

Finding StoredSecret::examine_unwanted() {
  if (context_.fleet.find_store(fleet::openbao_store) == nullptr)
    return out_of_reach("secrets.openbao");
  openbao::Client& bao = context_.secrets.openbao();
  const Value made = record();
  const std::string& path = made["delete"].text();
  if (!bao.get(path)) return let_go();
  // In KV 2 a deleted secret cannot be read, yet its old versions are there to destroy.
  if (const auto live = bao.get(made["read"].text())) {
    const Value& content = made["read"] == made["delete"] ? *live : (*live)["data"];
    if (!is_one_of(digest_of(content), made["digests"].to_strings())) {
      return let_go("someone else has written over it");
    }
  }
  return change(Action::remove, "no longer wanted", [&bao, path] { bao.remove(path); });
}

}  // namespace slipway::site
