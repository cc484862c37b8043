#include "ration/grpc.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>

#include "absl/random/random.h"

namespace ration {
namespace {

// Clients read anything outside a signed 32-bit integer as "do not retry".
constexpr std::int64_t kMaxPushbackMs =
    std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kDoNotRetry = -1;

// Empty leaves the client to its own backoff.
std::optional<std::int64_t> PushbackMs(const Decision& decision,
                                       GrpcOptions options) {
  if (decision.reason() == Reason::kNever ||
      decision.reason() == Reason::kNameTooLong) {
    return kDoNotRetry;
  }
  const std::optional<std::chrono::nanoseconds> wait = decision.retry_after();
  if (!wait) return std::nullopt;
  const std::int64_t exact = std::min<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(*wait).count(),
      kMaxPushbackMs);
  thread_local absl::InsecureBitGen random;
  const auto jitter = absl::Uniform<std::int64_t>(
      absl::IntervalClosed, random, 0, exact * options.jitter_percent / 100);
  return std::min(exact + jitter, kMaxPushbackMs);
}

class UnaryReactor final : public GuardedReactor<grpc::ServerUnaryReactor> {
 public:
  explicit UnaryReactor(absl::AnyInvocable<grpc::Status(GrpcAdmission&)> serve)
      : serve_(std::move(serve)) {}

 private:
  void OnAdmitted() override { Finish(serve_(admission())); }

  absl::AnyInvocable<grpc::Status(GrpcAdmission&)> serve_;
};

}  // namespace

grpc::Status ToGrpc(const Decision& decision, grpc::ServerContextBase& context,
                    GrpcOptions options) {
  if (decision.admitted()) return {};
  if (const auto pushback = PushbackMs(decision, options)) {
    context.AddTrailingMetadata("grpc-retry-pushback-ms",
                                std::to_string(*pushback));
  }
  return {decision.reason() == Reason::kStoreUnavailable
              ? grpc::StatusCode::UNAVAILABLE
              : grpc::StatusCode::RESOURCE_EXHAUSTED,
          "refused by the rate limiter"};
}

GrpcAdmission::GrpcAdmission(std::optional<Identity> identity,
                             Decision decision,
                             grpc::ServerContextBase& context,
                             GrpcOptions options)
    : identity_(std::move(identity)),
      decision_(std::move(decision)),
      status_(ToGrpc(decision_, context, options)) {
  if (status_.ok() && !identity_) {
    status_ = {grpc::StatusCode::UNAUTHENTICATED, "credential refused"};
  }
}

GrpcGuard::GrpcGuard(Limiter& limiter, Surface surface,
                     Authenticator authenticate, GrpcOptions options)
    : limiter_(&limiter),
      surface_(surface),
      authenticate_(std::move(authenticate)),
      options_(options) {}

std::optional<Identity> GrpcGuard::Authenticate(
    const grpc::ServerContextBase& context) const {
  return authenticate_ ? authenticate_(context) : std::nullopt;
}

GrpcAdmission GrpcGuard::Admit(grpc::ServerContext& context,
                               std::uint64_t cost) const {
  std::optional<Identity> identity = Authenticate(context);
  Decision decision =
      limiter_->TryAcquire(KeyFor(surface_, identity), identity ? cost : 1);
  return {std::move(identity), std::move(decision), context, options_};
}

void GrpcGuard::AdmitAsync(grpc::ServerContextBase& context, std::uint64_t cost,
                           absl::AnyInvocable<void(GrpcAdmission)> done) const {
  // The callback takes a copy, since the key borrows from this one.
  std::optional<Identity> identity = Authenticate(context);
  limiter_->TryAcquireAsync(
      KeyFor(surface_, identity), identity ? cost : 1,
      [identity, &context, options = options_,
       done = std::move(done)](Decision decision) mutable {
        done({std::move(identity), std::move(decision), context, options});
      });
}

grpc::ServerUnaryReactor* GrpcGuard::Unary(
    grpc::CallbackServerContext& context,
    absl::AnyInvocable<grpc::Status(GrpcAdmission&)> serve,
    std::uint64_t cost) const {
  return Start(context, std::make_unique<UnaryReactor>(std::move(serve)), cost);
}

}  // namespace ration
