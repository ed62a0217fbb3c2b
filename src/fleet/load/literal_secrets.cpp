#include "fleet/load/literal_secrets.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"

namespace slipway::fleet {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](std::string_view it) { return text.starts_with(it); });
}

bool ends_with_any(std::string_view text, Texts ends) {
  return std::ranges::any_of(ends, [&](std::string_view it) { return text.ends_with(it); });
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

/// So that clientSecret, client_secret and CLIENT-SECRET are one.
std::string letters_of(std::string_view key) {
  std::string letters = to_lower(key);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

bool names_a_password(std::string_view key) {
  return ends_with_any(letters_of(key), {"password", "passwords", "passwd", "passphrase", "token",
                                         "apikey", "privatekey", "secretaccesskey", "authkey",
                                         "encryptionkey", "clientsecret"}) ||
         ends_with_any("_" + to_lower(key), {"_pass", "_pwd"}) || key.ends_with("Pass");
}

bool sounds_secret(std::string_view key) {
  return names_a_password(key) || ends_with_any(letters_of(key), {"secret", "secretkey"});
}

/// Charts also call the name of a Secret, or of one of its keys, "secret".
bool names_an_object(std::string_view key) {
  const std::string letters = letters_of(key);
  return contains(letters, "existing") ||
         ends_with_any(
             letters, {"tlssecret", "sslsecret", "certsecret", "certificatesecret", "casecret",
                       "pullsecret", "fromsecret", "envsecret", "configsecret", "credentialssecret",
                       "passwordsecret", "tokensecret", "keysecret", "passwordsecretkey",
                       "tokensecretkey", "usernamesecretkey"});
}

/// A variable, a template, a path or a switch, which the program that reads it makes sense of.
bool stands_for_something(std::string_view text) {
  const bool is_path =
      text.starts_with('/') && text.find_first_of("+=") == std::string::npos && text.rfind('/') > 0;
  return is_path || contains(text, "{{") || contains(text, "${") ||
         starts_with_any(text, {"$", "<", "!", "ref+", "vault:", "env:", "file:", "urn:"}) ||
         is_one_of(to_lower(text), {"", "true", "false", "null", "none", "yes", "no", "0", "1"});
}

bool holds_private_key(const std::string& text) {
  return contains(text, "PRIVATE KEY-----") ||
         contains(base64_decode(trim(text)).value_or(""), "PRIVATE KEY-----");
}

/// Those whose issuers gave them a prefix so that they can be found.
bool holds_known_token(std::string_view text) {
  constexpr std::size_t shortest = 30;
  while (!text.empty()) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
    if (length >= shortest &&
        starts_with_any(text, {"ghp_", "github_pat_", "glpat-", "xoxb-", "tskey-", "dp.st.", "hvs.",
                               "AGE-SECRET-KEY-"})) {
      return true;
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return false;
}

bool holds_url_with_password(std::string_view text) {
  for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://")) {
    text.remove_prefix(at + 3);
    const std::string_view authority = text.substr(0, text.find_first_of("/ \t\r\n\"'"));
    const std::size_t end = authority.rfind('@');
    const std::size_t colon = authority.find(':');
    if (end != std::string::npos && colon < end &&
        !stands_for_something(authority.substr(colon + 1, end - colon - 1))) {
      return true;
    }
  }
  return false;
}

/// What follows the sign of an assignment, if it is no expression.
bool starts_with_literal(std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  const bool is_quoted = starts_with_any(rest, {"\"", "'"});
  if (is_quoted) rest.remove_prefix(1);
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n\"',;&"));
  const bool is_expression = word.find_first_of("({[|") != std::string::npos ||
                             (std::ranges::count(word, '.') > 1 && !word.starts_with("eyJ"));
  return !stands_for_something(word) && (is_quoted || !is_expression);
}

/// As in an argument, a connection string or a whole file: --token=x, password: x, "apiKey" = "x".
bool assigns_a_password(std::string_view text) {
  for (std::size_t at = text.find_first_of(":="); at != std::string::npos;
       at = text.find_first_of(":=")) {
    const std::string_view before = text.substr(0, at);
    const std::size_t end = before.find_last_not_of(" \t\"'") + 1;
    std::size_t start = end;
    while (start > 0 && is_name_character(before[start - 1])) --start;
    // A bare colon is that of a host's port or an image's tag.
    const bool assigns = text[at] == '=' || starts_with_any(text.substr(at), {": ", ":\""});
    text.remove_prefix(at + 1);
    const std::string_view key = before.substr(start, end - start);
    if (assigns && names_a_password(key) && !names_an_object(key) && starts_with_literal(text))
      return true;
  }
  return false;
}

bool holds_credential(const std::string& text) {
  return holds_private_key(text) || holds_known_token(text) || holds_url_with_password(text) ||
         assigns_a_password(text);
}

class Sieve {
 public:
  using Replace = std::function<Value(const Value& secret, const std::string& path)>;

  Sieve(std::vector<std::string> names, Replace replace)
      : names_(std::move(names)), replace_(std::move(replace)) {}

  /// The value without its marks, and with each secret replaced.
  [[nodiscard]] Value sift(const Value& value, const std::string& key = {},
                           const std::string& path = {}) const {
    if (value.is_scalar()) return is_secret(key, value.text()) ? replace_(value, path) : value;
    const Value& marked = value["public"];
    if (value.size() == 1 && marked.is_scalar() && marked.type() != Value::Type::boolean &&
        (sounds_secret(key) || holds_credential(marked.text()))) {
      return marked;
    }
    Value result = value;
    for (std::size_t i = 0; i < value.items().size(); ++i) {
      result.edit_items()[i] = sift(value[i], key, fmt::format("{}[{}]", path, i));
    }
    for (std::size_t i = 0; i < value.entries().size(); ++i) {
      const Value::Entry& entry = value.entries()[i];
      // A container's variables are pairs of a name and a value.
      const bool is_named = entry.key == "value" && value["name"].is_scalar();
      result.edit_entries()[i].value =
          sift(entry.value, is_named ? value["name"].text() : entry.key,
               path.empty() ? entry.key : path + "." + entry.key);
    }
    return result;
  }

 private:
  [[nodiscard]] bool is_secret(const std::string& key, const std::string& text) const {
    return holds_credential(text) || (sounds_secret(key) && !names_an_object(key) &&
                                      !stands_for_something(text) && !is_one_of(text, names_));
  }

  std::vector<std::string> names_;
  Replace replace_;
};

std::vector<std::string> secret_names_of(const Component& component) {
  std::vector<std::string> names;
  for (const auto& [name, keys] : component.secrets) {
    names.push_back(name);
    for (const auto& [key, ref] : keys) names.push_back(key);
  }
  return names;
}

}  // namespace

std::vector<std::string> literal_secrets(const Value& stated,
                                         const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  const Sieve sieve(names, [&](const Value& secret, const std::string& path) {
    paths.push_back(path);
    return secret;
  });
  std::ignore = sieve.sift(stated);
  return paths;
}

Value without_public_marks(const Value& stated) {
  return Sieve({}, [](const Value& text, const std::string& /*path*/) { return text; })
      .sift(stated);
}

std::vector<std::string> literal_secrets(const Component& component) {
  return literal_secrets(component.stated_values, secret_names_of(component));
}

Value masked_values(const Value& values, std::vector<std::string> names) {
  return Sieve(std::move(names),
               [](const Value& /*secret*/, const std::string& /*path*/) { return Value(masked); })
      .sift(values);
}

Value masked_values(const Component& component) {
  return masked_values(component.stated_values, secret_names_of(component));
}

}  // namespace slipway::fleet
