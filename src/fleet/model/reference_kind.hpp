#pragma once

// All that the loader knows of a secret store. It names none: src/secrets has them, and hands the
// loader one of these for each.

#include <string>
#include <vector>

#include "fleet/model/formats.hpp"

namespace slipway::fleet {

struct Loading;

/// A key under `secrets.<store>`.
struct StoreKey {
  enum class Type { text, required_text, tls, token };

  const char* name;
  Type type;
  /// For text.
  const Format* format = nullptr;
  const char* description = "";
  /// The default. For a token: variables, separated by spaces.
  const char* fallback = "";
};

struct ReferenceKind {
  /// A reference is written `{<name>: <form>}`, with text that `format` accepts.
  std::string name;
  std::string form;
  const Format* format = nullptr;
  std::string description;
  /// Takes apart the text, which it finds in `ref.name`. Null leaves it whole.
  void (*parse)(SecretRef& ref, const Loading& context) = nullptr;

  /// The keys of `secrets.<name>`. If there are any, a reference needs that section.
  std::vector<StoreKey> keys = {};
  /// For a store with keys: its name in messages, and the description of its section.
  std::string title = {};
  std::string about = {};
  /// Brings StoreSettings::texts into one spelling.
  void (*tidy)(StoreSettings& settings) = nullptr;

  /// Why no cluster may have the token: completes "it opens ...".
  std::string token_opens = "every secret in that store";
  /// A cluster may have the token after all, and is then taken to have all that the store holds.
  bool token_may_be_handed = false;
  /// Whoever may read one `key` of a secret may read its others.
  bool keys_come_together = false;
};

}  // namespace slipway::fleet
