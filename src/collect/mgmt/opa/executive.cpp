#include "collect/mgmt/opa/executive.h"

#include "base/os/interrupt.h"
#include "wire/mad.h"
#include "wire/opa/frame.h"

namespace fabscope::mgmt {
namespace {

/// A reply that keeps coming may take this many times as long as a pause in it.
constexpr int kPausesInAReply = 20;

class Executive final : public Transport {
 public:
  Executive(std::unique_ptr<Stream> stream, std::string name, Duration timeout, bool encrypted)
      : stream_(std::move(stream)), name_(std::move(name)), timeout_(timeout), encrypted_(encrypted) {}

  // A write for each frame: under TLS the Fabric Executive overlooks a second frame in one record.
  Result<> send(const Destination& /*to*/, Bytes mad, Duration /*timeout*/) override {
    if (const Result<> sent = stream_->write(wire::opa::framed(mad), timeout_); !sent)
      return lost(sent.error());
    return {};
  }

  /// Waits past `wait` for a reply that has begun, since nothing can overtake it.
  Result<Arrival> receive(Duration wait) override {
    const Deadline first_byte(wait);
    const Deadline last_byte(wait + (timeout_ * kPausesInAReply));
    Deadline next_byte(timeout_);
    for (;;) {
      const Result<std::optional<Bytes>> mad = frames_.next();
      if (!mad) return fail("{}: {}", name_, mad.error().message);
      if (const std::optional<Bytes>& whole = *mad) {
        heard_ = true;
        // It reports the fabric's traps to every client, under transaction ids of its own.
        constexpr std::uint8_t kReport = 0x06;
        if (wire::View<wire::kMad>::of(*whole)->get<"method">() != kReport)
          return Arrival{Arrival::Kind::mad, *whole};
        if (first_byte.passed()) return Arrival{};
        continue;
      }

      const bool begun = frames_.pending() > 0;
      if (begun && (next_byte.passed() || last_byte.passed()))
        return fail("{}: a reply stalled after {} bytes", name_, frames_.pending());
      const Result<Bytes> bytes = stream_->read((begun ? next_byte : first_byte).left());
      if (!bytes) return lost(bytes.error());
      if (bytes->empty() && (!begun || interrupted())) return Arrival{};
      if (!bytes->empty()) next_byte = Deadline(timeout_);
      frames_.feed(*bytes);
    }
  }

 private:
  [[nodiscard]] tl::unexpected<Error> lost(const Error& cause) const {
    if (!heard_ && !encrypted_ && frames_.pending() < wire::opa::kFrame.size)
      return fail("{}: {}; it may want TLS", name_, cause.message);
    if (frames_.pending() == 0) return fail("{}: {}", name_, cause.message);
    return fail("{}: {}, {} bytes into a reply", name_, cause.message, frames_.pending());
  }

  std::unique_ptr<Stream> stream_;
  std::string name_;
  Duration timeout_;
  bool encrypted_;
  bool heard_ = false;
  wire::opa::FrameReader frames_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_executive(const ExecutiveAddress& address, Duration timeout) {
  std::string name = "Fabric Executive " + address.endpoint.text();
  auto stream = address.tls ? connect_tls(address.endpoint, *address.tls, timeout)
                            : connect_tcp(address.endpoint, timeout);
  if (!stream) return fail("{}: {}", name, stream.error().message);
  return std::make_unique<Executive>(std::move(*stream), std::move(name), timeout, address.tls.has_value());
}

}  // namespace fabscope::mgmt
