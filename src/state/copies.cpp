#include "state/copies.hpp"

#include <utility>

#include "base/files.hpp"
#include "state/local_store.hpp"
#include "state/repository.hpp"

namespace slipway::state {

std::int64_t serial_of(const Value& data) { return data["serial"].to_int().value_or(0); }

void Copies::keep_in(std::string folder, std::function<void(const Error&)> on_failure) {
  folder_ = std::move(folder);
  on_failure_ = std::move(on_failure);
}

std::vector<std::string> Copies::ids(const std::string& cluster) const {
  std::vector<std::string> found;
  if (folder_.empty() || !path_exists(folder_)) return found;
  for (const std::string& name : list_directory(folder_)) {
    if (name.starts_with(cluster + ".")) found.push_back(name.substr(cluster.size() + 1));
  }
  return found;
}

std::string Copies::folder_of(const std::string& cluster, const std::string& id) const {
  return join_path(folder_, cluster + "." + id);
}

std::int64_t Copies::serial(const std::string& cluster, const std::string& id) {
  if (folder_.empty()) return -1;
  try {
    LocalStore copy(folder_of(cluster, id));
    const Value data = repository_.read_from(copy, cluster).data;
    return data.is_null() ? -1 : serial_of(data);
  } catch (const Error&) {
    return -1;
  }
}

void Copies::update(const std::string& cluster, const Value& before, const Value& after) {
  const Value& data = after.is_null() ? before : after;
  const std::string& id = data["id"].text();
  if (folder_.empty() || id.empty()) return;
  const std::lock_guard lock(mutex_);
  const std::string folder = folder_of(cluster, id);
  if (!serials_.contains(folder)) serials_[folder] = serial(cluster, id);
  std::int64_t& copied = serials_[folder];
  if (serial_of(data) < copied || (serial_of(data) == copied && before == after)) return;
  try {
    if (after.is_null() || !is_folder(repository_.store())) {
      if (path_exists(folder)) remove_path(folder);
      copied = -1;
      return;
    }
    LocalStore copy(folder);
    for (const std::string& name : {cluster, std::string(shared_document)}) {
      const auto original = repository_.store().read(name);
      if (original && read_file_if_present(copy.location(name)) != original->bytes)
        write_file(copy.location(name), original->bytes, FileAccess::owner_only);
    }
    copied = serial_of(data);
  } catch (const Error& error) {
    // The state itself is stored, so the run goes on.
    if (on_failure_) std::exchange(on_failure_, {})(error);
  }
}

}  // namespace slipway::state
