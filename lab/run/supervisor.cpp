#include "lab/run/supervisor.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diagnostics.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/run/namespaces.hpp"
#include "lab/run/scratch.hpp"

namespace slipway::lab {
namespace {

/// How long the command has to end once it is told to.
constexpr Duration grace = 10s;
/// One signal to a whole process group reaches its members within this time.
constexpr Duration group_delivery = 500ms;

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, number);
  return signals;
}

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/// The fork ends with what the function returns, and unwinds nothing of its parent's.
pid_t start(const std::function<int()>& body) {
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("start", "a process");
  if (child > 0) return child;
  try {
    ::_exit(body());
  } catch (const std::exception& error) {
    ::_exit(report(error));
  }
}

int execute(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  ::execvp(arguments[0], arguments.data());
  const int cause = errno;
  report(Error(fmt::format("cannot run {}: {}", printable(command[0]), std::strerror(cause))));
  return cause == ENOENT ? 127 : 126;
}

/// A subreaper inherits the children of each child that ends, so this reaches every descendant.
void end_descendants() {
  const std::string own_id = std::to_string(::getpid());
  do {
    for (const std::string& name : list_directory("/proc")) {
      const auto id = parse_int(name);
      try {
        // "id (name) state parent ...", where the name may hold anything.
        const std::string stat = id ? read_file("/proc/" + name + "/stat") : "";
        const std::vector<std::string> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
        if (fields.size() > 2 && fields[2] == own_id) ::kill(static_cast<pid_t>(*id), SIGKILL);
      } catch (const Error&) {
        // It has just ended.
      }
    }
  } while (::waitpid(-1, nullptr, 0) > 0);
}

class Supervisor {
 public:
  /// The outer process writes each signal that it gets to `orders`, which ends when it dies.
  Supervisor(const Supervised& lab, const sigset_t& usual_mask, Descriptor orders)
      : lab_(lab), usual_mask_(usual_mask), orders_(std::move(orders)) {
    const sigset_t watched = watched_signals();
    signals_ = Descriptor(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  int run() {
    start_servers();
    while (!status_) {
      std::array<pollfd, 3> sources{
          {{signals_.get(), POLLIN}, {orders_.get(), POLLIN}, {news_.get(), POLLIN}}};
      ::poll(sources.data(), sources.size(), deadline_ ? 100 : -1);
      take_signals();
      if (sources[1].revents != 0) take_order();
      if (sources[2].revents != 0 && !status_) take_news();
      if (deadline_ && clock_.elapsed() > *deadline_) status_ = 128 + SIGKILL;
    }
    return servers_failed_ ? 1 : *status_;
  }

 private:
  void become_child() const {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::sigprocmask(SIG_SETMASK, &usual_mask_, nullptr);
  }

  void start_servers() {
    Pipe news;
    servers_ = start([&] {
      ::setsid();
      become_child();
      std::signal(SIGPIPE, SIG_IGN);
      lab_.serve([&](const Environment& variables) {
        Value message = Value::map();
        for (const auto& [name, value] : variables) message.set(name, value);
        const std::string text = to_json(message);
        if (::write(news.writer.get(), text.data(), text.size()) < 0) {
          throw_system_error("reach", "the lab's supervisor");
        }
      });
      return 1;
    });
    news_ = std::move(news.reader);
  }

  void take_news() {
    std::array<char, PIPE_BUF> text{};
    const ssize_t size = ::read(news_.get(), text.data(), text.size());
    news_ = Descriptor();
    if (size <= 0) return;
    const Value variables = parse_json({text.data(), static_cast<std::size_t>(size)});
    command_ = start([&] {
      become_child();
      for (const Value::Entry& variable : variables.entries()) {
        ::setenv(variable.key.c_str(), variable.value.text().c_str(), 1);
      }
      return execute(lab_.command);
    });
  }

  void take_signals() {
    signalfd_siginfo info{};
    while (::read(signals_.get(), &info, sizeof info) > 0) {
      seen_at_[static_cast<int>(info.ssi_signo)] = clock_.elapsed();
    }
    int wait_status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      if (child == command_) status_ = exit_status(wait_status);
      if (child != servers_) continue;
      servers_failed_ = true;
      if (command_ != 0 || WIFSIGNALED(wait_status)) {
        report(
            Error(fmt::format("the lab's servers ended with status {}", exit_status(wait_status))));
      }
      pass_on(SIGTERM);
    }
  }

  void take_order() {
    char number = SIGTERM;
    if (::read(orders_.get(), &number, 1) <= 0) orders_ = Descriptor();
    pass_on(number);
  }

  void pass_on(int number) {
    if (command_ == 0) status_ = 128 + number;
    if (status_) return;
    const bool is_final = number == SIGTERM || number == SIGHUP;
    if (is_final && !deadline_) deadline_ = clock_.elapsed() + grace;
    // What reached this process too went to the whole group, as Ctrl-C does, so the command has it
    // already, and would take a second one for impatience.
    const bool went_to_group = seen_at_.contains(number) &&
                               clock_.elapsed() - seen_at_[number] < group_delivery &&
                               ::getpgid(command_) == ::getpgrp();
    if (lab_.is_shell && is_final) {
      ::kill(command_, SIGHUP);
    } else if (!went_to_group) {
      ::kill(command_, number);
    }
  }

  const Supervised& lab_;
  sigset_t usual_mask_;
  SystemClock clock_;
  Descriptor orders_;
  Descriptor signals_;
  Descriptor news_;
  pid_t servers_ = 0;
  pid_t command_ = 0;
  std::map<int, Duration> seen_at_;
  std::optional<Duration> deadline_;
  std::optional<int> status_;
  bool servers_failed_ = false;
};

int relay_signals(pid_t supervisor, const Descriptor& orders) {
  const sigset_t watched = watched_signals();
  int wait_status = 0;
  while (::waitpid(supervisor, &wait_status, WNOHANG) == 0) {
    const auto number = static_cast<char>(::sigwaitinfo(&watched, nullptr));
    if (number > 0 && number != SIGCHLD) TEMP_FAILURE_RETRY(::write(orders.get(), &number, 1));
  }
  return exit_status(wait_status);
}

}  // namespace

int supervise(const Supervised& lab) {
  // A parent that ignores SIGCHLD passes that on, and there would be no exit status to collect.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t blocked = watched_signals();
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGTTOU);
  sigset_t usual_mask;
  ::sigprocmask(SIG_BLOCK, &blocked, &usual_mask);
  const bool has_terminal = ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();

  Pipe orders;
  const pid_t supervisor = start([&] {
    orders.writer = Descriptor();
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (lab.is_in_namespaces) mount_own_proc();
    const int status = Supervisor(lab, usual_mask, std::move(orders.reader)).run();
    // When process 1 ends, the kernel does this.
    if (!lab.is_in_namespaces) end_descendants();
    return status;
  });
  const int status = relay_signals(supervisor, orders.writer);
  // A shell inside cannot name this process group, so it could not give the terminal back.
  if (has_terminal) ::tcsetpgrp(STDIN_FILENO, ::getpgrp());
  return status;
}

int report(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  const bool is_rendered = dynamic_cast<const InputError*>(&error) != nullptr;
  std::string text = fmt::format("{}{}\n", is_rendered ? "" : "slipway-lab: ", trim(error.what()));
  if (known != nullptr && !known->hint().empty()) text += "  hint: " + known->hint() + "\n";
  std::fputs(text.c_str(), stderr);
  return known != nullptr && known->kind() == ErrorKind::bad_input ? 3 : 1;
}

}  // namespace slipway::lab
