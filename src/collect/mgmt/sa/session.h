// The way to a fabric's administrators: in band from a port of this machine, or through a Fabric Executive.
#pragma once

#include "collect/mgmt/opa/executive.h"
#include "collect/mgmt/sa/administrator.h"
#include "collect/mgmt/umad.h"

namespace fabscope::mgmt {

struct Access {
  DeviceChoice device;
  std::optional<ExecutiveAddress> executive;  ///< in place of a device
  Duration timeout = 5s;                      ///< for each try
  /// Requests in flight. The manager answers one at a time, so this only has to cover the round trip.
  unsigned window = 16;
  unsigned retries = 1;
};

class Session {
 public:
  static Result<Session> open(const Access& access);

  [[nodiscard]] bool is_omni_path() const { return !port_ || port_->link == LocalPort::Link::omni_path; }
  /// Nothing out of band.
  [[nodiscard]] const std::optional<LocalPort>& port() const { return port_; }
  [[nodiscard]] const Engine::Counts& counts() const { return engine_->counts(); }

  /// Clients must not outlive the session.
  [[nodiscard]] Administrator subnet() const;
  /// In band this asks the SA where the PA is.
  [[nodiscard]] Result<Administrator> performance() const;

 private:
  std::optional<LocalPort> port_;
  Destination subnet_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Engine> engine_;
};

using Gid = std::array<std::uint8_t, 16>;

Gid make_gid(std::uint64_t prefix, std::uint64_t guid);

}  // namespace fabscope::mgmt
