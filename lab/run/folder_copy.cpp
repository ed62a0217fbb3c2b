#include "lab/run/folder_copy.hpp"

#include <deque>
#include <filesystem>

namespace slipway::lab {
namespace {

namespace fs = std::filesystem;

bool is_private(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  std::error_code ignored;
  return name == ".env" || name.starts_with(".env.") || name == ".git" ||
         (name.starts_with('.') && entry.is_directory(ignored));
}

}  // namespace

void FolderCopier::leave_out(const std::string& path) {
  std::error_code ignored;
  left_out_.insert(fs::canonical(path, ignored));
}

void FolderCopier::copy(const std::string& from, const std::string& to) {
  std::error_code error;
  std::deque<std::pair<fs::path, fs::path>> queue{{from, to}};
  for (; !queue.empty(); queue.pop_front()) {
    const auto [source, target] = queue.front();
    const fs::path real = fs::canonical(source, error);
    if (error || left_out_.contains(real)) continue;
    if (fs::is_regular_file(real, error)) copy_file(real, target);
    if (!fs::is_directory(real, error)) continue;

    fs::create_directories(target, error);
    for (fs::directory_iterator next(real, error), end; next != end; next.increment(error)) {
      if (++entries_ > most_entries) {
        has_run_out_ = true;
        break;
      }
      // A link to the folder that holds it, or to one above, would never end.
      const std::string leads_to = fs::canonical(next->path(), error).string() + "/";
      if (is_private(*next) || (real.string() + "/").starts_with(leads_to)) continue;
      queue.emplace_back(next->path(), target / next->path().filename());
    }
  }
}

void FolderCopier::copy_file(const std::string& from, const std::string& to) {
  std::error_code error;
  const auto size = static_cast<Bytes>(fs::file_size(from, error));
  if (error || fs::exists(to, error)) return;
  if (bytes_ + size > most_bytes) {
    has_run_out_ = true;
    return;
  }
  bytes_ += size;
  fs::create_directories(fs::path(to).parent_path(), error);
  fs::copy_file(from, to, error);
  fs::permissions(to, fs::perms::owner_write, fs::perm_options::add, error);
}

}  // namespace slipway::lab
