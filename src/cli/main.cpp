#include <atomic>
#include <csignal>

#include <unistd.h>

#include "base/name_lookup.hpp"
#include "cli/program.hpp"
#include "transport/curl_transport.hpp"
#include "transport/grpc_transport.hpp"

namespace {

/// Steps mostly wait on the network, and the graph's own limits protect Proxmox.
constexpr int threads = 16;

std::atomic<bool> is_stopping = false;

/// Ending at once is safe too, since any run can be resumed.
void on_signal(int /*signal*/) {
  if (is_stopping.exchange(true)) ::_exit(1);
}

void handle_signals() {
  // Without SA_RESTART, so that a question that is waiting for its answer ends too.
  struct sigaction action{};
  action.sa_handler = on_signal;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace

int main(int count, char** arguments) {
  using namespace slipway;
  handle_signals();
  transport::CurlTransport http;
  transport::GrpcTransport rpc;
  SystemClock clock;
  return cli::run_program({arguments + 1, arguments + count}, cli::standard_console(),
                          {.outside = {http, rpc, clock},
                           .environment = current_environment(),
                           .threads = threads,
                           .is_stopping = [] { return is_stopping.load(); },
                           .look_up = look_up_name});
}
