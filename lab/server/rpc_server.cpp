#include "lab/server/rpc_server.hpp"

#include <algorithm>
#include <thread>

#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "base/error.hpp"
#include "lab/server/workers.hpp"

namespace slipway::lab {
namespace {

/// As Talos's apid has it.
constexpr int message_limit = 32 << 20;
constexpr Duration shutdown_grace = 500ms;

/// Starts an operation with a tag, and blocks until the completion queue hands that tag back.
bool await(const std::function<void(void* tag)>& start) {
  auto outcome = std::make_unique<std::promise<bool>>();
  std::future<bool> succeeded = outcome->get_future();
  start(outcome.release());
  return succeeded.get();
}

void complete_operations(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool succeeded = false;
  while (queue.Next(&tag, &succeeded)) {
    const std::unique_ptr<std::promise<bool>> outcome(static_cast<std::promise<bool>*>(tag));
    outcome->set_value(succeeded);
  }
}

/// gRPC logs each refused handshake, which here is routine. Holding the library open also spares
/// it from shutting down and starting again whenever the last server closes.
void set_up_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    gpr_set_log_function([](gpr_log_func_args*) {});
    grpc_init();
  });
}

std::shared_ptr<grpc::ServerCredentials> credentials(const Endpoint& endpoint) {
  if (endpoint.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({endpoint.key.reveal(), endpoint.certificate});
  if (!endpoint.client_ca.empty()) {
    options.pem_root_certs = endpoint.client_ca;
    options.client_certificate_request =
        endpoint.client_certificate_is_optional
            ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(options);
}

std::string text_of(const grpc::string_ref& text) { return {text.data(), text.size()}; }

std::string bytes_of(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.DumpToSingleSlice(&slice).ok()) return {};
  return {slice.begin(), slice.end()};
}

struct Call {
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
};

RpcRequest read_request(Call& call, const Endpoint& endpoint) {
  RpcRequest request{endpoint.address, endpoint.port, call.context.method()};
  for (const auto& [key, value] : call.context.client_metadata()) {
    request.metadata.emplace(text_of(key), text_of(value));
  }
  if (const auto peer = call.context.auth_context()) {
    for (const grpc::string_ref& pem : peer->FindPropertyValues("x509_pem_cert")) {
      request.tls.client_certificate = text_of(pem);
    }
  }
  const auto now = std::chrono::system_clock::now();
  request.timeout =
      std::chrono::duration_cast<Duration>(std::min(call.context.deadline(), now + 24h) - now);
  grpc::ByteBuffer message;
  while (await([&](void* tag) { call.stream.Read(&message, tag); })) {
    request.messages.push_back(bytes_of(message));
  }
  return request;
}

void serve(Call& call, const Endpoint& endpoint, const RpcHandler& handler) {
  RpcResponse response;
  try {
    response = handler(read_request(call, endpoint));
  } catch (const std::exception& error) {
    response = {RpcCode::internal, error.what()};
  }
  for (const std::string& bytes : response.messages) {
    const grpc::Slice slice(bytes);
    const grpc::ByteBuffer message(&slice, 1);
    if (!await([&](void* tag) { call.stream.Write(message, tag); })) break;
  }
  const grpc::Status status(static_cast<grpc::StatusCode>(response.code), response.error);
  await([&](void* tag) { call.stream.Finish(status, tag); });
}

}  // namespace

class RpcServer::Implementation {
 public:
  Implementation(const Endpoint& endpoint, RpcHandler handler)
      : endpoint_(endpoint), handler_(std::move(handler)) {
    grpc::ServerBuilder builder;
    // Otherwise a second server on the same address would start without complaint.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(message_limit);
    builder.AddListeningPort(endpoint.str(), credentials(endpoint), &endpoint_.port);
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) {
      queue_->Shutdown();
      complete_operations(*queue_);
      throw Error("cannot listen on " + endpoint.str() +
                  ": the address is taken, or the certificate and key are no pair");
    }
    completer_ = std::thread([this] { complete_operations(*queue_); });
    acceptor_ = std::thread([this] { accept_until_stopped(); });
  }

  ~Implementation() {
    server_->Shutdown(std::chrono::system_clock::now() + shutdown_grace);
    acceptor_.join();
    queue_->Shutdown();
    completer_.join();
  }

  [[nodiscard]] int port() const { return endpoint_.port; }

 private:
  void accept_until_stopped() {
    Workers workers;
    while (true) {
      auto call = std::make_shared<Call>();
      if (!await([&](void* tag) {
            service_.RequestCall(&call->context, &call->stream, queue_.get(), queue_.get(), tag);
          })) {
        return;
      }
      workers.start([this, held = std::move(call)]() mutable {
        // The server cannot shut down while a call exists, even in a finished job.
        const std::shared_ptr<Call> own = std::move(held);
        serve(*own, endpoint_, handler_);
      });
    }
  }

  Endpoint endpoint_;
  RpcHandler handler_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::thread completer_;
  std::thread acceptor_;
};

RpcServer::RpcServer(const Endpoint& endpoint, RpcHandler handler) {
  set_up_library();
  implementation_ = std::make_unique<Implementation>(endpoint, std::move(handler));
}

RpcServer::~RpcServer() = default;

int RpcServer::port() const { return implementation_->port(); }

}  // namespace slipway::lab
