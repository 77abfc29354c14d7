// Values and settings as Omni-Path's own tools take them.
#pragma once

#include "collect/mgmt/sa/session.h"

namespace fabscope::fastfabric {

/// Decimal, or hexadecimal after "0x".
Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t most, std::string_view what);

/// "0xfe80000000000000:0x0011750101000001"
Result<mgmt::Gid> parse_gid(std::string_view text);

/// `-h` and `-p`, which count from 1. Zero leaves the choice open, and with no adapter the port counts
/// through all Omni-Path adapters.
Result<DeviceChoice> choose_device(const std::vector<mgmt::LocalPort>& ports, std::uint64_t adapter,
                                   std::uint64_t port);

/// From the text of an opamgt_tls.xml. Nothing if it turns TLS off.
Result<std::optional<mgmt::TlsSettings>> parse_tls_parameters(std::string_view xml);

/// From that file, or else from the default one if there is one.
Result<std::optional<mgmt::TlsSettings>> read_tls_parameters(const std::optional<std::string>& path);

}  // namespace fabscope::fastfabric
