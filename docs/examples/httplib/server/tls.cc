#include "httplib/server/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <string>

namespace example {
namespace {

absl::Status Fault(const std::string& path, const std::string& expected) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  return absl::InvalidArgumentError(path + ": expected " + expected + " (" +
                                    (reason ? reason : "unreadable") + ")");
}

}  // namespace

absl::Status SetUpTls(const Flags& flags, SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (!SSL_CTX_use_certificate_chain_file(context, flags.tls_cert.c_str())) {
    return Fault(flags.tls_cert, "a PEM certificate");
  }
  if (!SSL_CTX_use_PrivateKey_file(context, flags.tls_key.c_str(),
                                   SSL_FILETYPE_PEM) ||
      !SSL_CTX_check_private_key(context)) {
    return Fault(flags.tls_key, "the certificate's PEM private key");
  }
  if (flags.client_ca.empty()) return absl::OkStatus();

  if (!SSL_CTX_load_verify_locations(context, flags.client_ca.c_str(),
                                     nullptr)) {
    return Fault(flags.client_ca, "PEM certificates");
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // With verification on and no such name, resuming a session fails.
  static constexpr unsigned char kName[] = "example_http_server";
  SSL_CTX_set_session_id_context(context, kName, sizeof kName);
  return absl::OkStatus();
}

std::optional<ration::Identity> MatchProfile(
    const std::vector<Profile>& profiles, X509* certificate) {
  if (certificate == nullptr) return std::nullopt;
  for (const Profile& profile : profiles) {
    if (X509_check_host(certificate, profile.subject.data(),
                        profile.subject.size(), X509_CHECK_FLAG_NO_WILDCARDS,
                        nullptr) == 1) {
      return ration::Identity{.profile = profile.name};
    }
  }
  return std::nullopt;
}

}  // namespace example
