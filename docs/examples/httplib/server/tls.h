// TLS for example_http_server: its own certificate, and its clients'.

#ifndef RATION_EXAMPLES_HTTPLIB_SERVER_TLS_H_
#define RATION_EXAMPLES_HTTPLIB_SERVER_TLS_H_

#include <openssl/ssl.h>

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "httplib/server/flags.h"
#include "ration/identity.h"

namespace example {

// A client may come without a certificate, but one that it sends must verify.
absl::Status SetUpTls(const Flags& flags, SSL_CTX* context);

// The first profile that a verified `certificate` matches. It may be null.
std::optional<ration::Identity> MatchProfile(
    const std::vector<Profile>& profiles, X509* certificate);

}  // namespace example

#endif  // RATION_EXAMPLES_HTTPLIB_SERVER_TLS_H_
