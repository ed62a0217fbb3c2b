#include "state/local_store.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/files.hpp"

namespace slipway::state {
namespace {

/// An flock on a file that exists only while it is held.
class FileLock final : public Store::ProcessLock {
 public:
  static std::unique_ptr<FileLock> take(const std::string& path, bool wait) {
    make_directories(parent_path(path));
    while (true) {
      Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      if (!file) throw_system_error("open", path);
      if (::flock(file.get(), LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) {
        if (errno == EWOULDBLOCK) return nullptr;
        if (errno == EINTR) continue;
        throw_system_error("lock", path);
      }
      // The last holder may have removed the file between our open and our lock.
      struct stat opened{};
      struct stat named{};
      if (::fstat(file.get(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
          opened.st_ino == named.st_ino) {
        return std::make_unique<FileLock>(path, std::move(file));
      }
    }
  }

  FileLock(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  ~FileLock() override { ::unlink(path_.c_str()); }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace

std::string LocalStore::location(const std::string& name) const {
  return join_path(folder_, name + std::string(document_extension));
}

std::optional<Stored> LocalStore::read(const std::string& name) {
  auto bytes = read_file_if_present(location(name));
  if (!bytes) return std::nullopt;
  std::string version = sha256_hex(*bytes);
  return Stored{std::move(*bytes), std::move(version)};
}

std::optional<std::string> LocalStore::write(const std::string& name, const std::string& bytes,
                                             const std::optional<std::string>& expected) {
  const auto swapping = FileLock::take(location(name) + ".swap", true);
  if (version_of(name) != expected) return std::nullopt;
  write_file(location(name), bytes, FileAccess::owner_only);
  return sha256_hex(bytes);
}

bool LocalStore::remove(const std::string& name, const std::string& expected) {
  const auto swapping = FileLock::take(location(name) + ".swap", true);
  if (version_of(name) != expected) return false;
  remove_path(location(name));
  return true;
}

std::vector<std::string> LocalStore::list() {
  std::vector<std::string> names;
  for (const std::string& file : list_directory(folder_)) {
    if (file.ends_with(document_extension))
      names.push_back(file.substr(0, file.size() - document_extension.size()));
  }
  std::ranges::sort(names);
  return names;
}

std::unique_ptr<Store::ProcessLock> LocalStore::try_lock(const std::string& name) {
  return FileLock::take(location(name) + ".lock", false);
}

std::optional<std::string> LocalStore::version_of(const std::string& name) {
  const auto stored = read(name);
  return stored ? std::optional(stored->version) : std::nullopt;
}

}  // namespace slipway::state
