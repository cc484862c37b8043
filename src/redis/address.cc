#include "redis/address.h"

#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace ration::redis {
namespace {

using Text = absl::string_view;

// Only digits, and all of `text`.
bool ReadNumber(Text text, int base, int most, int& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base);
  return error == std::errc() && stop == end && text.front() != '-' &&
         number <= most;
}

absl::Status PercentDecode(Text text, std::string& out) {
  for (; !text.empty(); text.remove_prefix(1)) {
    int byte = static_cast<unsigned char>(text.front());
    if (byte == '%') {
      if (text.size() < 3 || !ReadNumber(text.substr(1, 2), 16, 255, byte)) {
        return absl::InvalidArgumentError(
            "has a % without two hex digits; write a literal % as %25");
      }
      text.remove_prefix(2);
    }
    out += static_cast<char>(byte);
  }
  return absl::OkStatus();
}

// Removes the login from `rest`, if `at` says where one ends.
absl::Status ReadLogin(Text& rest, std::size_t at, Address& address) {
  if (at == Text::npos) return absl::OkStatus();
  const Text login = rest.substr(0, at);
  rest.remove_prefix(at + 1);
  const std::size_t colon = login.find(':');
  // Clients disagree on whether a lone word is the user or the password.
  if (colon == Text::npos) {
    return absl::InvalidArgumentError(
        "must have USER:PASSWORD or :PASSWORD before the @");
  }
  absl::Status status = PercentDecode(login.substr(0, colon), address.user);
  status.Update(PercentDecode(login.substr(colon + 1), address.password));
  return status;
}

absl::Status ReadDatabase(Text text, Address& address) {
  if (ReadNumber(text, 10, std::numeric_limits<int>::max(), address.database)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "the database must be a number, with nothing after it");
}

absl::Status ReadTcp(Text rest, Address& address) {
  // The last @, so that a password need not have its own encoded.
  absl::Status status = ReadLogin(rest, rest.rfind('@'), address);
  if (!status.ok()) return status;
  if (rest.find_first_of("?#") != Text::npos) {
    return absl::InvalidArgumentError("takes no ?options or #fragment");
  }
  const bool ipv6 = absl::ConsumePrefix(&rest, "[");
  const Text host = rest.substr(0, rest.find_first_of(ipv6 ? "]" : ":/"));
  rest.remove_prefix(host.size());
  const auto fits_host = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           Text("._-:").find(c) != Text::npos;
  };
  if (host.empty() || !std::all_of(host.begin(), host.end(), fits_host) ||
      (ipv6 && !absl::ConsumePrefix(&rest, "]"))) {
    return absl::InvalidArgumentError(
        "needs a host name, an IPv4 address or an [IPv6] address");
  }
  address.host.assign(host.begin(), host.end());

  Text port = rest.substr(0, rest.find('/'));
  rest.remove_prefix(port.size());
  if (!port.empty() &&
      (!absl::ConsumePrefix(&port, ":") ||
       !ReadNumber(port, 10, 65535, address.port) || address.port == 0)) {
    return absl::InvalidArgumentError("the port must be from 1 to 65535");
  }
  return rest.size() > 1 ? ReadDatabase(rest.substr(1), address) : status;
}

absl::Status ReadUnix(Text rest, Address& address) {
  absl::Status status = ReadLogin(
      rest, rest.substr(0, 1) == "/" ? Text::npos : rest.rfind("@/"), address);
  const Text path = rest.substr(0, rest.find('?'));
  rest.remove_prefix(path.size());
  status.Update(PercentDecode(path, address.socket_path));
  if (!status.ok()) return status;
  constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
  if (path.substr(0, 1) != "/" || address.socket_path.size() > kLongestPath ||
      address.socket_path.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("needs an absolute path of at most ", kLongestPath,
                     " bytes, as in unix:///run/redis.sock"));
  }
  if (rest.empty()) return status;
  return absl::ConsumePrefix(&rest, "?db=")
             ? ReadDatabase(rest, address)
             : absl::InvalidArgumentError("takes no option but ?db=NUMBER");
}

absl::Status ReadUrl(Text url, Address& address) {
  const std::size_t end = url.find("://");
  if (end != Text::npos) {
    const std::string scheme = absl::AsciiStrToLower(url.substr(0, end));
    const Text rest = url.substr(end + 3);
    if (scheme == "redis" || scheme == "valkey") return ReadTcp(rest, address);
    if (scheme == "unix") return ReadUnix(rest, address);
    if (scheme == "rediss" || scheme == "valkeys") {
      return absl::InvalidArgumentError(
          "the built-in client has no TLS; plug in a "
          "ration::redis::ScriptClient");
    }
  }
  return absl::InvalidArgumentError("must begin with redis:// or unix://");
}

}  // namespace

absl::StatusOr<Address> ParseUrl(std::string_view url) {
  Address address;
  const absl::Status status =
      ReadUrl(absl::StripAsciiWhitespace({url.data(), url.size()}), address);
  if (!status.ok()) return status;
  return address;
}

}  // namespace ration::redis
