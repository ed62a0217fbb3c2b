#include "lab/process/child.hpp"

#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::lab {
namespace {

std::vector<char*> c_array(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool enter_root(const ChildOptions& options) {
  // Private, so that deleting the folder from outside reaches nothing that is mounted in it.
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return false;
  }
  for (const auto& [source, target] : options.mounts) {
    if (::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
      return false;
  }
  return ::chroot(options.root.c_str()) == 0 && ::chdir("/") == 0;
}

/// Runs between fork and exec, so it may not allocate. Returns only on failure.
void become(const ChildOptions& options, pid_t parent, char** arguments, char** environment) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) return;
  ::setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  const int input = ::open("/dev/null", O_RDONLY);
  const int log = ::open(options.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (input < 0 || log < 0) return;
  if (::dup2(input, 0) < 0 || ::dup2(log, 1) < 0 || ::dup2(log, 2) < 0) return;
  // An inherited listening socket would keep a simulated address alive after its node has gone.
  ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
  if (!options.root.empty() && !enter_root(options)) return;
  if (!options.directory.empty() && ::chdir(options.directory.c_str()) != 0) return;
  ::execve(arguments[0], arguments, environment);
}

/// The child's id, or minus the reason why it did not start.
pid_t spawn(const ChildOptions& options) {
  Environment merged = options.environment;
  if (options.root.empty()) merged.merge(current_environment());
  std::vector<std::string> assignments;
  assignments.reserve(merged.size());
  for (const auto& [key, value] : merged) assignments.push_back(key + "=" + value);
  std::vector<char*> arguments = c_array(options.arguments);
  std::vector<char*> environment = c_array(assignments);

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return -errno;
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const pid_t parent = ::getpid();
  // _Fork skips the fork handlers of libraries such as gRPC, which an exec makes pointless.
  const pid_t child = ::_Fork();
  if (child < 0) return -errno;
  if (child == 0) {
    become(options, parent, arguments.data(), environment.data());
    const int failure = errno;
    ::_exit(::write(writer.get(), &failure, sizeof failure) < 0 ? 126 : 127);
  }
  writer = Descriptor();
  int failure = 0;
  if (TEMP_FAILURE_RETRY(::read(reader.get(), &failure, sizeof failure)) <= 0) return child;
  ::waitpid(child, nullptr, 0);
  return -failure;
}

std::string last_lines(const std::string& path) {
  constexpr std::size_t wanted = 3;
  std::vector<std::string> lines = split(trim(read_file_if_present(path).value_or("")), '\n');
  if (lines.size() > wanted) lines.erase(lines.begin(), lines.end() - wanted);
  for (std::string& line : lines) line = printable(line);
  return join(lines, "\n  ");
}

}  // namespace

Child::Child(ChildOptions options) : options_(std::move(options)) {
  const std::string& program = options_.arguments.at(0);
  keeper_ = std::thread([this] { keep(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return id_ != 0 || start_error_ != 0; });
  if (id_ != 0) return;
  lock.unlock();
  keeper_.join();
  errno = start_error_;
  throw_system_error("run", program);
}

Child::~Child() {
  signal(SIGKILL);
  keeper_.join();
  ::waitpid(id_, nullptr, 0);
}

// The kernel sends the parent-death signal when the forking thread ends, so each child gets a
// thread that lasts as long as it does. Only the destructor reaps, so the id is never reused.
void Child::keep() {
  const pid_t child = spawn(options_);
  std::unique_lock lock(mutex_);
  id_ = std::max(child, 0);
  start_error_ = std::max(-child, 0);
  changed_.notify_all();
  if (child < 0) return;
  lock.unlock();
  siginfo_t info{};
  TEMP_FAILURE_RETRY(::waitid(P_PID, child, &info, WEXITED | WNOWAIT));
  lock.lock();
  exit_status_ = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  changed_.notify_all();
}

std::optional<int> Child::exit_status() const { return wait(Duration::zero()); }

std::optional<int> Child::wait(Duration limit) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [this] { return exit_status_.has_value(); });
  return exit_status_;
}

void Child::check_running() const {
  if (const auto status = exit_status()) {
    throw Error(fmt::format("{} ended with status {}:\n  {}", options_.arguments.front(), *status,
                            last_lines(options_.log_file)));
  }
}

void Child::signal(int number) const { ::kill(-id_, number); }

}  // namespace slipway::lab
