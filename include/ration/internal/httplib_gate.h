// Not part of the API. Takes each request of an httplib::Server through
// authentication and the limiter.

#ifndef RATION_INTERNAL_HTTPLIB_GATE_H_
#define RATION_INTERNAL_HTTPLIB_GATE_H_

#include <httplib.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "ration/http.h"
#include "ration/identity.h"
#include "ration/internal/httplib_close.h"
#include "ration/internal/httplib_hooks.h"
#include "ration/internal/route_table.h"
#include "ration/limiter.h"

namespace ration::internal {

// What is known of one request. It rides in Request::response_handler, which
// only clients use, so it dies with the request: after the last byte of a body,
// stream or WebSocket, however that ends. No hook runs that late in every
// version.
struct Passage {
  Passage() = default;
  Passage(Passage&&) = default;
  // A copy of a request holds no permit.
  Passage(const Passage&) {}

  bool operator()(const httplib::Response&) const { return true; }

  static Passage* Of(const httplib::Request& request) {
    return Mutable(request).response_handler.target<Passage>();
  }

  std::optional<Identity> identity;
  std::optional<Decision> decision;
  bool admitted = false;
};

// Immutable once made, so any number of workers may use it.
struct Gate {
  // Decides once for each request, however many hooks ask. On a refusal,
  // `response` is ready to send.
  bool Admit(const httplib::Request& request,
             httplib::Response& response) const {
    if (const Passage* known = Passage::Of(request)) return known->admitted;
    Mutable(request).response_handler = Passage();
    Passage& passage = *Passage::Of(request);
    passage.admitted = Decide(request, response, passage);

    // A Range would turn a refusal's error page into a 416. And a connection
    // that has to close can do so only after the first range.
    httplib::Ranges& ranges = Mutable(request).ranges;
    if (!passage.admitted) ranges.clear();
    if (ranges.size() > 1 && MayHaveUnreadBody(request)) ranges.resize(1);
    return passage.admitted;
  }

  bool Decide(const httplib::Request& request, httplib::Response& response,
              Passage& passage) const {
    const std::optional<const Route*> found = FindRoute(request);
    if (!found) return Refuse(400, response);
    const Route* route = *found;
    if (route == nullptr) return true;

    const std::exception_ptr thrown = Authenticate(request, passage);
    if (const std::optional<Surface> surface = route->surface(limiter)) {
      const Decision& decision = passage.decision.emplace(
          limiter.TryAcquire(KeyFor(*surface, passage.identity),
                             passage.identity ? route->spec().cost : 1));
      if (!decision.admitted() || quota_headers != QuotaHeaders::kNone) {
        Apply(ToHttp(decision, *surface, quota_headers), response);
      }
      if (!decision.admitted()) return false;
    }
    if (passage.identity) return true;

    if (thrown) {
      Refuse(500, response);
      const auto& handler = MemberOf<ServerMember::kExceptionHandler>(server);
      if (handler) handler(request, response, thrown);
      return false;
    }
    Replace("WWW-Authenticate", challenge, response);
    return Refuse(401, response);
  }

  // Handlers match the decoded path as it is, but a mount point hands it to the
  // file system, where "/x/../api/a" is "/api/a". Either reading may find the
  // route. Empty if they find different ones.
  std::optional<const Route*> FindRoute(const httplib::Request& request) const {
    const Route* route = routes.Find(request.method, request.path);
    for (const auto& mount : MemberOf<ServerMember::kMountPoints>(server)) {
      if (request.method != "GET" && request.method != "HEAD") break;
      const std::string& point = mount.mount_point;
      if (!request.path.starts_with(point)) continue;
      // cpp-httplib puts a slash after the mount point whether or not the
      // request has one, and serves a folder's index.html.
      std::string file =
          NormalizePath(point + "/" + request.path.substr(point.size()));
      if (route == nullptr && file.ends_with('/')) file += "index.html";
      const Route* other = routes.Find(request.method, file);
      if (other == nullptr) continue;
      if (route != nullptr && route != other) return std::nullopt;
      route = other;
    }
    return route;
  }

  // A credential that makes the authenticator throw is charged like any other
  // bad one. Some hooks also run outside cpp-httplib's own try block.
  std::exception_ptr Authenticate(const httplib::Request& request,
                                  Passage& passage) const {
#ifdef __cpp_exceptions
    try {
      passage.identity = authenticate(request);
    } catch (...) {
      return std::current_exception();
    }
#else
    passage.identity = authenticate(request);
#endif
    return nullptr;
  }

  static bool Refuse(int status, httplib::Response& response) {
    response.status = status;
    return false;
  }

  static void Apply(HttpAnswer answer, httplib::Response& response) {
    if (answer.status != 200) response.status = answer.status;
    for (HttpHeader& header : answer.headers) {
      Replace(std::string(header.name), std::move(header.value), response);
    }
  }

  // The server's default headers may hold one of the same name.
  static void Replace(std::string name, std::string value,
                      httplib::Response& response) {
    response.headers.erase(name);
    response.headers.emplace(std::move(name), std::move(value));
  }

  httplib::Server& server;
  Limiter& limiter;
  RouteTable routes;
  std::function<std::optional<Identity>(const httplib::Request&)> authenticate;
  QuotaHeaders quota_headers;
  std::string challenge;
  std::weak_ptr<const void> server_alive{};
};

// How a hook holds the gate. Setting a hook destroys the one before it, which
// then calls `kRestore` to take back other slots, never the one being written.
template <void (*kRestore)(const std::shared_ptr<const Gate>&)>
class Hold {
 public:
  explicit Hold(std::shared_ptr<const Gate> gate) : gate_(std::move(gate)) {}
  Hold(const Hold&) = default;
  Hold(Hold&&) noexcept = default;
  ~Hold() {
    if (gate_ && !gate_->server_alive.expired()) kRestore(gate_);
  }

  const std::shared_ptr<const Gate>& operator->() const { return gate_; }
  const std::shared_ptr<const Gate>& get() const { return gate_; }

 private:
  std::shared_ptr<const Gate> gate_;
};

// Each side restores the other. So whatever the user sets, in any order, either
// the request hooks are all wrapped, or `new_task_queue` is and wraps them as
// the server starts.
inline void WrapRequestHooks(const std::shared_ptr<const Gate>& gate);
inline void WrapTaskQueue(const std::shared_ptr<const Gate>& gate);

struct BeforeContinue {
  int operator()(const httplib::Server::Expect100ContinueHandler& users,
                 const httplib::Request& request,
                 httplib::Response& response) const {
    if (!gate->Admit(request, response)) return response.status;
    return users ? users(request, response) : 100;
  }

  Hold<WrapTaskQueue> gate;
};

struct BeforeRouting {
  auto operator()(const httplib::Server::HandlerWithResponse& users,
                  const httplib::Request& request,
                  httplib::Response& response) const {
    using Result = httplib::Server::HandlerResponse;
    if (!gate->Admit(request, response)) return Result::Handled;
    return users ? users(request, response) : Result::Unhandled;
  }

  Hold<WrapTaskQueue> gate;
};

struct AfterRouting {
  void operator()(const httplib::Server::Handler& users,
                  const httplib::Request& request,
                  httplib::Response& response) const {
    if (users) users(request, response);
    // A request that never reached the gate was malformed, so nobody knows
    // where it ends.
    if (Passage::Of(request) == nullptr || MayHaveUnreadBody(request)) {
      CloseAfter(request, response);
    }
  }

  Hold<WrapTaskQueue> gate;
};

struct BeforeServing {
  httplib::TaskQueue* operator()(
      const std::function<httplib::TaskQueue*()>& users) const {
    WrapRequestHooks(gate.get());
    return users();
  }

  Hold<WrapRequestHooks> gate;
};

inline void WrapRequestHooks(const std::shared_ptr<const Gate>& gate) {
  httplib::Server& server = gate->server;
  Wrap<BeforeContinue>(MemberOf<ServerMember::kExpectContinue>(server), gate);
  Wrap<BeforeRouting>(MemberOf<ServerMember::kPreRouting>(server), gate);
  Wrap<AfterRouting>(MemberOf<ServerMember::kPostRouting>(server), gate);
}

inline void WrapTaskQueue(const std::shared_ptr<const Gate>& gate) {
  Wrap<BeforeServing>(gate->server.new_task_queue, gate);
}

// False if the server has a gate already.
inline bool Install(const std::shared_ptr<Gate>& gate) {
  httplib::Server& server = gate->server;
  if (IsWrapped<BeforeServing>(server.new_task_queue) ||
      IsWrapped<BeforeRouting>(MemberOf<ServerMember::kPreRouting>(server))) {
    return false;
  }
  // No handler can be removed, and a dying server destroys its handlers before
  // `new_task_queue`, its first member. This one matches no path.
  const auto alive = std::make_shared<bool>();
  gate->server_alive = alive;
  server.Options("(?!)",
                 [alive](const httplib::Request&, httplib::Response&) {});
  WrapRequestHooks(gate);
  WrapTaskQueue(gate);
  return true;
}

}  // namespace ration::internal

#endif  // RATION_INTERNAL_HTTPLIB_GATE_H_
