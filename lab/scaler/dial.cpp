#include "lab/scaler/dial.hpp"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

namespace slipway::lab::scaler {

Client::Call dial(const std::string& address, const std::string& server_name,
                  const TlsSettings& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(server_name);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  const auto channel = grpc::CreateCustomChannel(
      "ipv4:" + address,
      grpc::SslCredentials({tls.ca, tls.client_key.reveal(), tls.client_certificate}), arguments);
  return [channel](const RpcRequest& request) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + request.timeout);
    grpc::CompletionQueue queue;
    const grpc::Slice message(request.messages.at(0));
    const auto call = grpc::GenericStub(channel).PrepareUnaryCall(
        &context, request.method, grpc::ByteBuffer(&message, 1), &queue);
    call->StartCall();
    grpc::ByteBuffer reply;
    grpc::Status status;
    call->Finish(&reply, &status, &queue);
    void* tag = nullptr;
    bool succeeded = false;
    queue.Next(&tag, &succeeded);
    RpcResponse response{static_cast<RpcCode>(status.error_code()), status.error_message()};
    grpc::Slice bytes;
    if (status.ok() && reply.DumpToSingleSlice(&bytes).ok())
      response.messages.emplace_back(bytes.begin(), bytes.end());
    return response;
  };
}

}  // namespace slipway::lab::scaler
