// The Fabric Executive, which passes MADs between a TCP connection and Omni-Path's SA and PA.
#pragma once

#include "collect/mgmt/opa/stream.h"
#include "collect/mgmt/transport.h"

namespace fabscope::mgmt {

struct ExecutiveAddress {
  Endpoint endpoint;
  std::optional<TlsSettings> tls;
};

/// `timeout` bounds connecting, and each pause in the middle of a reply.
Result<std::unique_ptr<Transport>> open_executive(const ExecutiveAddress& address, Duration timeout);

}  // namespace fabscope::mgmt
