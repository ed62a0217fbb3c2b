#include "machine/vm/shared_entry.hpp"

#include "base/text.hpp"

namespace slipway::vm {

Value SharedEntry::join(const std::function<void(Value&)>& change) {
  return repository.update_shared([&](Value& shared) {
    Value& entry = shared.at(section).at(key);
    change(entry);
    for (const std::string& user : clusters) {
      if (!is_one_of(user, entry["users"].to_strings())) entry.at("users").push(user);
    }
  })[section][key];
}

std::vector<std::string> SharedEntry::other_users(const Value& entry) const {
  std::vector<std::string> users = entry["users"].to_strings();
  std::erase_if(users, [&](const std::string& user) { return clusters.contains(user); });
  return users;
}

engine::Outcome SharedEntry::leave(bool was_seen_unused, const std::vector<std::string>& warnings) {
  bool is_last_user_now = false;
  bool has_just_left = false;
  repository.update_shared([&](Value& shared) {
    if (!shared[section].contains(key)) return;
    Value& entries = shared.at(section);
    const std::vector<std::string> users = other_users(entries[key]);
    has_just_left = users != entries[key]["users"].to_strings();
    is_last_user_now = users.empty() && !was_seen_unused;
    if (!users.empty() || !warnings.empty()) {
      entries.at(key).set("users", Value::strings(users));
    } else if (!is_last_user_now) {
      entries.erase(key);
    }
    if (entries.empty()) shared.erase(section);
    if (shared.empty()) shared = Value();
  });
  // The other user left between our look and our write, so it is ours to delete after all.
  if (is_last_user_now) return engine::Waiting{.what = "another look at it"};
  if (warnings.empty()) return engine::Done{"deleted"};
  // The host may have gone since the plan, and only a step that has waited shows how it ended.
  if (has_just_left) return engine::Waiting{.what = "another look at its host"};
  return engine::Done{warnings.front()};
}

}  // namespace slipway::vm
