#include "lab/run/scratch.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.hpp"

namespace slipway::lab {
namespace {

namespace fs = std::filesystem;

void make_removable(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return;
  fs::permissions(folder, fs::perms::owner_all, error);
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    make_removable(next->path());
  }
}

[[noreturn]] void be_janitor(const std::string& folder, const Descriptor& lifeline) {
  ::setsid();
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) std::signal(number, SIG_IGN);
  // Whoever reads the lab's output must not be kept waiting by this process.
  ::dup2(lifeline.get(), STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  char nothing = 0;
  TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &nothing, 1));

  // A server that was killed a moment ago may still finish a write.
  constexpr int attempts = 50;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::error_code error;
    fs::remove_all(folder, error);
    if (!error) break;
    make_removable(folder);
    SystemClock().sleep(100ms);
  }
  ::_exit(0);
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("create", "a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Scratch::Scratch() {
  Pipe pipe;
  path_ = fs::canonical(fs::temp_directory_path()) / "slipway-lab-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) throw_system_error("create the folder", path_);
  janitor_ = ::fork();
  if (janitor_ == 0) be_janitor(path_, pipe.reader);
  if (janitor_ < 0) {
    ::rmdir(path_.c_str());
    throw_system_error("start", "a process");
  }
  lifeline_ = std::move(pipe.writer);
}

Scratch::~Scratch() {
  lifeline_ = Descriptor();
  TEMP_FAILURE_RETRY(::waitpid(janitor_, nullptr, 0));
}

}  // namespace slipway::lab
