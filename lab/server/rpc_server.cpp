#include "lab/server/rpc_server.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include <absl/synchronization/mutex.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>

#include "base/error.hpp"
#include "lab/server/workers.hpp"

// This uses gRPC's C interface because the C++ one gives each server a completion queue of its own,
// and so a thread, while a lab has a server for each of hundreds of nodes.

namespace slipway::lab {
namespace {

/// As Talos's apid has it.
constexpr int message_limit = 32 << 20;
constexpr Duration shutdown_grace = 500ms;

/// Runs on the queue's thread, so it must not block.
using Completion = std::function<void(bool succeeded)>;

void* tag_for(Completion completion) { return new Completion(std::move(completion)); }

void* tag_for(std::future<bool>& outcome) {
  const auto promise = std::make_shared<std::promise<bool>>();
  outcome = promise->get_future();
  return tag_for([promise](bool succeeded) { promise->set_value(succeeded); });
}

/// One for all servers, which also starts the library and holds it open.
grpc_completion_queue* shared_queue() {
  static grpc_completion_queue* const queue = [] {
    // gRPC logs each refused handshake, which here is routine.
    gpr_set_log_function([](gpr_log_func_args*) {});
    // Debian's build tracks the order of every lock that gRPC takes, unless told not to.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc_init();
    grpc_completion_queue* made = grpc_completion_queue_create_for_next(nullptr);
    std::thread([made] {
      while (true) {
        const grpc_event event =
            grpc_completion_queue_next(made, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
        const std::unique_ptr<Completion> completion(static_cast<Completion*>(event.tag));
        (*completion)(event.success != 0);
      }
    }).detach();
    return made;
  }();
  return queue;
}

/// gRPC asks before each handshake whether the server has a new certificate.
class Certificates {
 public:
  grpc_server_credentials* credentials_for(const Endpoint& endpoint) {
    if (endpoint.certificate.empty()) return grpc_insecure_server_credentials_create();
    offer(endpoint);
    auto clients = GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    if (!endpoint.client_ca.empty()) {
      clients = endpoint.client_certificate_is_optional
                    ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    }
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, fetch, this));
  }

  void offer(const Endpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    next_ = endpoint;
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(
      void* data, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<Certificates*>(data);
    const std::lock_guard lock(self.mutex_);
    const std::optional<Endpoint> next = std::exchange(self.next_, std::nullopt);
    if (!next) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{next->key.reveal().c_str(), next->certificate.c_str()};
    // gRPC aborts without roots, even where it asks no client for a certificate.
    const std::string& roots = next->client_ca.empty() ? next->certificate : next->client_ca;
    *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  std::mutex mutex_;
  std::optional<Endpoint> next_;
};

grpc_arg number_argument(const char* key, int value) {
  grpc_arg argument{.type = GRPC_ARG_INTEGER, .key = const_cast<char*>(key)};
  argument.value.integer = value;
  return argument;
}

std::string text_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

/// One call, from the moment that a server asks for the next.
class Call {
 public:
  Call() {
    grpc_call_details_init(&details_);
    grpc_metadata_array_init(&metadata_);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    grpc_metadata_array_destroy(&metadata_);
    grpc_call_details_destroy(&details_);
    if (call_ != nullptr) grpc_call_unref(call_);
  }

  void await_client(grpc_server* server, Completion completion) {
    grpc_server_request_call(server, &call_, &details_, &metadata_, shared_queue(), shared_queue(),
                             tag_for(std::move(completion)));
  }

  void serve(const Endpoint& endpoint, const RpcHandler& handler) {
    RpcResponse response;
    try {
      response = handler(read_request(endpoint));
    } catch (const std::exception& error) {
      response = {RpcCode::internal, error.what()};
    }
    for (const std::string& message : response.messages) {
      if (!write(message)) break;
    }
    finish(response);
  }

 private:
  bool perform(std::span<const grpc_op> operations) {
    std::future<bool> outcome;
    void* tag = tag_for(outcome);
    if (grpc_call_start_batch(call_, operations.data(), operations.size(), tag, nullptr) ==
        GRPC_CALL_OK) {
      return outcome.get();
    }
    delete static_cast<Completion*>(tag);
    return false;
  }

  /// The headers go with whatever is sent first.
  bool send(std::vector<grpc_op> operations) {
    if (!std::exchange(has_sent_headers_, true)) {
      operations.push_back({.op = GRPC_OP_SEND_INITIAL_METADATA});
    }
    return perform(operations);
  }

  /// nullopt after the last.
  std::optional<std::string> read_message() {
    grpc_byte_buffer* buffer = nullptr;
    grpc_op operation{.op = GRPC_OP_RECV_MESSAGE};
    operation.data.recv_message.recv_message = &buffer;
    perform({&operation, 1});
    if (buffer == nullptr) return std::nullopt;
    std::string bytes;
    if (grpc_byte_buffer_reader reader; grpc_byte_buffer_reader_init(&reader, buffer) != 0) {
      for (grpc_slice* slice = nullptr; grpc_byte_buffer_reader_peek(&reader, &slice) != 0;) {
        bytes += text_of(*slice);
      }
      grpc_byte_buffer_reader_destroy(&reader);
    }
    grpc_byte_buffer_destroy(buffer);
    return bytes;
  }

  [[nodiscard]] std::string client_certificate() const {
    grpc_auth_context* peer = grpc_call_auth_context(call_);
    if (peer == nullptr) return {};
    auto found = grpc_auth_context_find_properties_by_name(peer, GRPC_X509_PEM_CERT_PROPERTY_NAME);
    const grpc_auth_property* property = grpc_auth_property_iterator_next(&found);
    std::string pem;
    if (property != nullptr) pem.assign(property->value, property->value_length);
    grpc_auth_context_release(peer);
    return pem;
  }

  RpcRequest read_request(const Endpoint& endpoint) {
    RpcRequest request{endpoint.address, endpoint.port, text_of(details_.method)};
    for (const grpc_metadata& entry : std::span(metadata_.metadata, metadata_.count)) {
      request.metadata.emplace(text_of(entry.key), text_of(entry.value));
    }
    request.tls.client_certificate = client_certificate();
    const gpr_timespec left = gpr_convert_clock_type(details_.deadline, GPR_TIMESPAN);
    request.timeout = std::min<Duration>(Duration(gpr_time_to_millis(left)), 24h);
    while (auto message = read_message()) request.messages.push_back(std::move(*message));
    return request;
  }

  bool write(const std::string& message) {
    grpc_slice slice = grpc_slice_from_copied_buffer(message.data(), message.size());
    grpc_byte_buffer* buffer = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);
    grpc_op operation{.op = GRPC_OP_SEND_MESSAGE};
    operation.data.send_message.send_message = buffer;
    const bool is_sent = send({operation});
    grpc_byte_buffer_destroy(buffer);
    return is_sent;
  }

  void finish(const RpcResponse& response) {
    grpc_slice error = grpc_slice_from_copied_buffer(response.error.data(), response.error.size());
    grpc_op status{.op = GRPC_OP_SEND_STATUS_FROM_SERVER};
    status.data.send_status_from_server.status = static_cast<grpc_status_code>(response.code);
    if (!response.error.empty()) status.data.send_status_from_server.status_details = &error;
    int is_cancelled = 0;
    grpc_op close{.op = GRPC_OP_RECV_CLOSE_ON_SERVER};
    close.data.recv_close_on_server.cancelled = &is_cancelled;
    send({status, close});
    grpc_slice_unref(error);
  }

  grpc_call* call_ = nullptr;
  grpc_call_details details_{};
  grpc_metadata_array metadata_{};
  bool has_sent_headers_ = false;
};

}  // namespace

class RpcServer::Implementation {
 public:
  Implementation(Endpoint endpoint, RpcHandler handler)
      : endpoint_(std::move(endpoint)), handler_(std::move(handler)) {
    grpc_completion_queue* queue = shared_queue();
    std::array settings = {
        // Otherwise a second server on the same address would start without complaint.
        number_argument(GRPC_ARG_ALLOW_REUSEPORT, 0),
        number_argument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, message_limit)};
    const grpc_channel_args arguments{settings.size(), settings.data()};
    server_.reset(grpc_server_create(&arguments, nullptr));
    grpc_server_register_completion_queue(server_.get(), queue, nullptr);
    grpc_server_credentials* credentials = certificates_.credentials_for(endpoint_);
    const int port =
        grpc_server_add_http2_port(server_.get(), endpoint_.str().c_str(), credentials);
    grpc_server_credentials_release(credentials);
    if (port == 0) {
      throw Error("cannot listen on " + endpoint_.str() +
                  ": the address is taken, or the certificate and key are no pair");
    }
    endpoint_.port = port;
    grpc_server_start(server_.get());
    accept_next();
  }

  ~Implementation() {
    std::future<bool> has_shut_down;
    grpc_server_shutdown_and_notify(server_.get(), shared_queue(), tag_for(has_shut_down));
    if (has_shut_down.wait_for(shutdown_grace) != std::future_status::ready) {
      grpc_server_cancel_all_calls(server_.get());
    }
    has_shut_down.wait();
    stopped_->get_future().wait();
  }

  [[nodiscard]] int port() const { return endpoint_.port; }
  void renew(const Endpoint& endpoint) { certificates_.offer(endpoint); }

 private:
  void accept_next() {
    auto call = std::make_shared<Call>();
    Call& next = *call;
    next.await_client(server_.get(),
                      [this, call = std::move(call), stopped = stopped_](bool has_come) mutable {
                        if (!has_come) return stopped->set_value();
                        workers_.start([this, held = std::move(call)]() mutable {
                          // The server cannot shut down while a call exists, even in a finished
                          // job.
                          const std::shared_ptr<Call> own = std::move(held);
                          own->serve(endpoint_, handler_);
                        });
                        accept_next();
                      });
  }

  Endpoint endpoint_;
  RpcHandler handler_;
  Certificates certificates_;
  std::unique_ptr<grpc_server, void (*)(grpc_server*)> server_{nullptr, grpc_server_destroy};
  /// Fulfilled once no further call will be accepted.
  std::shared_ptr<std::promise<void>> stopped_ = std::make_shared<std::promise<void>>();
  Workers workers_;
};

RpcServer::RpcServer(const Endpoint& endpoint, RpcHandler handler)
    : implementation_(std::make_unique<Implementation>(endpoint, std::move(handler))) {}

RpcServer::~RpcServer() = default;

int RpcServer::port() const { return implementation_->port(); }

void RpcServer::renew(const Endpoint& endpoint) { implementation_->renew(endpoint); }

}  // namespace slipway::lab
