// One service behind a GrpcGuard, in the synchronous and the callback API.

#ifndef RATION_EXAMPLES_GRPC_ECHO_SERVICE_H_
#define RATION_EXAMPLES_GRPC_ECHO_SERVICE_H_

#include <memory>
#include <optional>

#include "echo.grpc.pb.h"
#include "http/keys.h"
#include "ration/grpc.h"

namespace example {

inline ration::GrpcGuard MakeGuard(ration::Limiter& limiter,
                                   ration::Surface api, const Keys& keys) {
  const auto authenticate = [&keys](const grpc::ServerContextBase& context) {
    const auto& metadata = context.client_metadata();
    const auto key = metadata.find("authorization");
    if (key == metadata.end()) return std::optional<ration::Identity>();
    return keys.Authenticate({key->second.data(), key->second.size()});
  };
  return ration::GrpcGuard(limiter, api, authenticate);
}

class SyncEcho final : public Echo::Service {
 public:
  explicit SyncEcho(const ration::GrpcGuard& guard) : guard_(guard) {}

  grpc::Status Say(grpc::ServerContext* context, const Text* request,
                   Text* reply) override {
    const ration::GrpcAdmission admission = guard_.Admit(*context);
    if (!admission.ok()) return admission.status();
    reply->set_text(admission.identity()->client + ": " + request->text());
    return grpc::Status::OK;
  }

  grpc::Status Chat(grpc::ServerContext* context,
                    grpc::ServerReaderWriter<Text, Text>* stream) override {
    const ration::GrpcAdmission admission = guard_.Admit(*context);
    if (!admission.ok()) return admission.status();
    for (Text text; stream->Read(&text);) stream->Write(text);
    return grpc::Status::OK;
  }

 private:
  const ration::GrpcGuard& guard_;
};

class ChatReactor final
    : public ration::GuardedReactor<grpc::ServerBidiReactor<Text, Text>> {
  void OnAdmitted() override { StartRead(&text_); }
  void OnReadDone(bool ok) override {
    ok ? StartWrite(&text_) : Finish(grpc::Status::OK);
  }
  void OnWriteDone(bool ok) override {
    ok ? StartRead(&text_) : Finish(grpc::Status::CANCELLED);
  }

  Text text_;
};

class CallbackEcho final : public Echo::CallbackService {
 public:
  explicit CallbackEcho(const ration::GrpcGuard& guard) : guard_(guard) {}

  grpc::ServerUnaryReactor* Say(grpc::CallbackServerContext* context,
                                const Text* request, Text* reply) override {
    return guard_.Unary(*context, [=](ration::GrpcAdmission& admission) {
      reply->set_text(admission.identity()->client + ": " + request->text());
      return grpc::Status::OK;
    });
  }

  grpc::ServerBidiReactor<Text, Text>* Chat(
      grpc::CallbackServerContext* context) override {
    return guard_.Start(*context, std::make_unique<ChatReactor>());
  }

 private:
  const ration::GrpcGuard& guard_;
};

// For a client: without a policy that lists the code, it ignores pushback.
inline constexpr char kRetryPolicy[] = R"({"methodConfig": [{
  "name": [{"service": "example.Echo"}],
  "retryPolicy": {
    "maxAttempts": 3, "retryableStatusCodes": ["RESOURCE_EXHAUSTED"],
    "initialBackoff": "0.01s", "maxBackoff": "1s", "backoffMultiplier": 2}}]})";

}  // namespace example

#endif  // RATION_EXAMPLES_GRPC_ECHO_SERVICE_H_
