// Certificates made at test time, as PEM files in a private folder.

#ifndef RATION_TESTS_HTTPLIB_CERTIFICATES_H_
#define RATION_TESTS_HTTPLIB_CERTIFICATES_H_

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>

#include "support/temporary_folder.h"

namespace ration::test {

class Certificate {
 public:
  // With no `issuer`, a self-signed authority.
  Certificate(const std::string& common_name, const Certificate* issuer) {
    X509* const x509 = certificate_.get();
    X509_set_version(x509, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(x509), 1);
    X509_gmtime_adj(X509_getm_notBefore(x509), -3600);
    X509_gmtime_adj(X509_getm_notAfter(x509), 3600);
    X509_set_pubkey(x509, key_.get());
    X509_NAME_add_entry_by_txt(
        X509_get_subject_name(x509), "CN", MBSTRING_UTF8,
        reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
    if (issuer == nullptr) {
      issuer = this;
      X509_EXTENSION* authority = X509V3_EXT_conf_nid(
          nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE");
      X509_add_ext(x509, authority, -1);
      X509_EXTENSION_free(authority);
    }
    X509_set_issuer_name(x509,
                         X509_get_subject_name(issuer->certificate_.get()));
    EXPECT_GT(X509_sign(x509, issuer->key_.get(), EVP_sha256()), 0);

    EXPECT_TRUE(PEM_write_bio_X509(Open(path()).get(), x509));
    EXPECT_TRUE(PEM_write_bio_PrivateKey(Open(key_path()).get(), key_.get(),
                                         nullptr, nullptr, 0, nullptr,
                                         nullptr));
  }

  std::string path() const { return folder_.Path("certificate.pem"); }
  std::string key_path() const { return folder_.Path("key.pem"); }

 private:
  using File = std::unique_ptr<BIO, decltype(&BIO_free)>;
  static File Open(const std::string& path) {
    return {BIO_new_file(path.c_str(), "w"), BIO_free};
  }

  TemporaryFolder folder_;
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  std::unique_ptr<X509, decltype(&X509_free)> certificate_{X509_new(),
                                                           X509_free};
};

}  // namespace ration::test

#endif  // RATION_TESTS_HTTPLIB_CERTIFICATES_H_
