// Not part of the API. Reaches the hooks of an httplib::Server.
//
// Each hook has one slot, with a setter and no getter. Using the setters would
// silently drop the user's hook, which may be what guards their server, and
// their next call would silently drop the limiter. So the slots are read
// directly: an explicit instantiation may name a private member. A version of
// cpp-httplib that renames one fails to compile here.

#ifndef RATION_INTERNAL_HTTPLIB_HOOKS_H_
#define RATION_INTERNAL_HTTPLIB_HOOKS_H_

#include <httplib.h>

#include <functional>
#include <utility>

namespace ration::internal {

enum class ServerMember {
  kExpectContinue,
  kPreRouting,
  kPostRouting,
  kExceptionHandler,
  kMountPoints,
};

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <ServerMember>
struct MemberTag {
  friend constexpr auto PointerTo(MemberTag);
};
#pragma GCC diagnostic pop

template <ServerMember kMember, auto kPointer>
struct Expose {
  friend constexpr auto PointerTo(MemberTag<kMember>) { return kPointer; }
};

template struct Expose<ServerMember::kExpectContinue,
                       &httplib::Server::expect_100_continue_handler_>;
template struct Expose<ServerMember::kPreRouting,
                       &httplib::Server::pre_routing_handler_>;
template struct Expose<ServerMember::kPostRouting,
                       &httplib::Server::post_routing_handler_>;
template struct Expose<ServerMember::kExceptionHandler,
                       &httplib::Server::exception_handler_>;
template struct Expose<ServerMember::kMountPoints,
                       &httplib::Server::base_dirs_>;

template <ServerMember kMember>
auto& MemberOf(httplib::Server& server) {
  return server.*PointerTo(MemberTag<kMember>());
}

template <typename Hook, typename Around>
struct Wrapped {
  template <typename... Args>
  auto operator()(Args&&... args) const {
    return around(users, std::forward<Args>(args)...);
  }

  Hook users;
  Around around;
};

template <typename Around, typename Hook>
bool IsWrapped(const Hook& slot) {
  return slot.template target<Wrapped<Hook, Around>>() != nullptr;
}

// Makes `slot` call `Around{gate}(what the slot held, arguments...)`, unless it
// does already. What it held may be empty.
template <typename Around, typename Hook, typename GatePointer>
void Wrap(Hook& slot, const GatePointer& gate) {
  if (IsWrapped<Around>(slot)) return;
  slot = Wrapped<Hook, Around>{std::exchange(slot, nullptr),
                               {decltype(Around::gate)(gate)}};
}

}  // namespace ration::internal

#endif  // RATION_INTERNAL_HTTPLIB_HOOKS_H_
