// A TCP connection, with or without TLS, on which every wait has a limit.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"
#include "base/time.h"

namespace fabscope::mgmt {

struct Endpoint {
  /// "fm1", "fm1:3245", "192.0.2.1", "2001:db8::1" or "[2001:db8::1]:3245"
  static Result<Endpoint> parse(std::string_view text, std::uint16_t default_port);
  [[nodiscard]] std::string text() const;

  std::string host;
  std::uint16_t port = 0;
};

/// Paths of PEM files. The peer must chain to `authority` and bear `peer_name`.
struct TlsSettings {
  std::string authority;
  std::string certificate;  ///< ours, if the peer asks for one
  std::string key;
  std::string revocations;
  std::string peer_name;  ///< the endpoint's host, if empty
  std::optional<int> chain_depth;
};

/// Errors leave naming the peer to the caller.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  virtual Result<> write(Bytes bytes, Duration limit) = 0;
  /// What has arrived, valid until the next call. Empty after `wait` or a signal. The end is an error.
  virtual Result<Bytes> read(Duration wait) = 0;
};

Result<std::unique_ptr<Stream>> connect_tcp(const Endpoint& endpoint, Duration limit);
Result<std::unique_ptr<Stream>> connect_tls(const Endpoint& endpoint, const TlsSettings& settings,
                                            Duration limit);

/// A time by which something must have happened.
class Deadline {
 public:
  explicit Deadline(Duration from_now) : end_(std::chrono::steady_clock::now() + from_now) {}

  [[nodiscard]] Duration left() const {
    return std::max<Duration>(end_ - std::chrono::steady_clock::now(), Duration::zero());
  }
  [[nodiscard]] bool passed() const { return left() == Duration::zero(); }

 private:
  std::chrono::steady_clock::time_point end_;
};

}  // namespace fabscope::mgmt
