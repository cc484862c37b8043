#ifndef RATION_TESTS_SUPPORT_FREE_PORT_H_
#define RATION_TESTS_SUPPORT_FREE_PORT_H_

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

namespace ration::test {

// A loopback port that was free just now, for a server that cannot pick one.
inline int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe, generic, size) != 0) std::abort();
  getsockname(probe, generic, &size);
  close(probe);
  return ntohs(address.sin_port);
}

}  // namespace ration::test

#endif  // RATION_TESTS_SUPPORT_FREE_PORT_H_
