#include <openssl/err.h>
#include <openssl/ssl.h>

#include <vector>

#include "base/os/interrupt.h"
#include "collect/mgmt/opa/stream.h"

namespace fabscope::mgmt {
namespace {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using TlsSession = std::unique_ptr<SSL, decltype(&SSL_free)>;

/// The first of OpenSSL's errors, which is the cause of the others.
std::string tls_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "it ended the session";
}

Result<TlsSession> make_session(const TlsSettings& settings, const std::string& peer_name) {
  const TlsContext owner(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) return fail("cannot set TLS up: {}", tls_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (settings.chain_depth) SSL_CTX_set_verify_depth(context, *settings.chain_depth);
  // Or OpenSSL would wait for a pass phrase at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  const auto unusable = [](const std::string& path) { return fail("cannot use {}: {}", path, tls_error()); };
  if (SSL_CTX_load_verify_file(context, settings.authority.c_str()) != 1) return unusable(settings.authority);
  if (!settings.revocations.empty()) {
    if (SSL_CTX_load_verify_file(context, settings.revocations.c_str()) != 1)
      return unusable(settings.revocations);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context),
                                X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
  }
  if (!settings.certificate.empty()) {
    const std::string& key = settings.key.empty() ? settings.certificate : settings.key;
    if (SSL_CTX_use_certificate_chain_file(context, settings.certificate.c_str()) != 1)
      return unusable(settings.certificate);
    if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1) return unusable(key);
  }

  TlsSession session(SSL_new(context), SSL_free);
  if (!session || SSL_set1_host(session.get(), peer_name.c_str()) != 1)
    return fail("cannot set TLS up: {}", tls_error());
  // OpenSSL works on memory, so that the socket's limits and its suppression of SIGPIPE hold for TLS too.
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return session;
}

class Tls final : public Stream {
 public:
  Tls(TlsSession session, std::unique_ptr<Stream> socket)
      : session_(std::move(session)), socket_(std::move(socket)) {}

  Result<> handshake(const std::string& peer_name, Duration limit) {
    const Deadline deadline(limit);
    for (;;) {
      const int outcome = SSL_connect(session_.get());
      const bool failed = outcome != 1 && !wants_input(outcome);
      const Result<> flushed = flush(limit);
      if (failed) return refusal(peer_name);
      if (!flushed || outcome == 1) return flushed;
      if (interrupted()) return fail("interrupted");
      if (deadline.passed()) return fail("no answer in {}", readable(limit));
      if (const Result<bool> fed = feed(deadline.left()); !fed) return fail(fed.error());
    }
  }

  Result<> write(Bytes bytes, Duration limit) override {
    if (SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0)
      return fail("TLS: {}", tls_error());
    return flush(limit);
  }

  Result<Bytes> read(Duration wait) override {
    const Deadline deadline(wait);
    for (bool is_last_try = false;; is_last_try = deadline.passed()) {
      const int got = SSL_read(session_.get(), plain_.data(), static_cast<int>(plain_.size()));
      if (got > 0) return Bytes(plain_).first(static_cast<std::size_t>(got));
      if (!wants_input(got)) return fail("TLS: {}", tls_error());
      if (is_last_try) return Bytes();
      const Result<bool> fed = feed(deadline.left());
      if (!fed) return fail(fed.error());
      if (!*fed) return Bytes();
    }
  }

 private:
  [[nodiscard]] bool wants_input(int outcome) const {
    return SSL_get_error(session_.get(), outcome) == SSL_ERROR_WANT_READ;
  }

  [[nodiscard]] Result<> refusal(const std::string& peer_name) const {
    const long verdict = SSL_get_verify_result(session_.get());
    if (verdict == X509_V_OK) return fail("{}", tls_error());
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
      return fail("its certificate is not for '{}'; --tls-name gives the name to expect", peer_name);
    return fail("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }

  /// False if nothing came.
  Result<bool> feed(Duration wait) {
    const Result<Bytes> bytes = socket_->read(wait);
    if (!bytes) return fail(bytes.error());
    return BIO_write(SSL_get_rbio(session_.get()), bytes->data(), static_cast<int>(bytes->size())) > 0;
  }

  Result<> flush(Duration limit) {
    BIO* outgoing = SSL_get_wbio(session_.get());
    std::vector<std::uint8_t> bytes(BIO_ctrl_pending(outgoing));
    BIO_read(outgoing, bytes.data(), static_cast<int>(bytes.size()));
    return socket_->write(bytes, limit);
  }

  TlsSession session_;
  std::unique_ptr<Stream> socket_;
  std::vector<std::uint8_t> plain_ = std::vector<std::uint8_t>(SSL3_RT_MAX_PLAIN_LENGTH);
};

}  // namespace

Result<std::unique_ptr<Stream>> connect_tls(const Endpoint& endpoint, const TlsSettings& settings,
                                            Duration limit) {
  const std::string& peer_name = settings.peer_name.empty() ? endpoint.host : settings.peer_name;
  Result<TlsSession> session = make_session(settings, peer_name);
  if (!session) return fail(session.error());
  Result<std::unique_ptr<Stream>> socket = connect_tcp(endpoint, limit);
  if (!socket) return socket;
  auto stream = std::make_unique<Tls>(std::move(*session), std::move(*socket));
  if (const Result<> agreed = stream->handshake(peer_name, limit); !agreed)
    return fail("the TLS handshake failed: {}", agreed.error().message);
  return stream;
}

}  // namespace fabscope::mgmt
