#include "cli/access_options.h"

#include "base/text/moment.h"
#include "base/text/text.h"
#include "wire/opa/frame.h"

namespace fabscope::cli {

void ExecutiveOptions::add_to(std::vector<Option>& options) {
  const auto parse = [](std::string_view text) {
    return mgmt::Endpoint::parse(text, wire::opa::kExecutivePort);
  };
  options.insert(options.end(),
                 {{"--fe", "HOST[:PORT]", "Ask an Omni-Path Fabric Executive, in place of a local port",
                   into(endpoint_, parse)},
                  {"--tls-ca", "FILE", "Use TLS, and trust this authority", &authority_},
                  {"--tls-cert", "FILE", "Our certificate", &certificate_},
                  {"--tls-key", "FILE", "Its key, if that is in another file", &key_},
                  {"--tls-crl", "FILE", "Revoked certificates", &revocations_},
                  {"--tls-name", "NAME",
                   "The name in the Fabric Executive's certificate, if that is not HOST", &peer_name_}});
}

Result<std::optional<mgmt::ExecutiveAddress>> ExecutiveOptions::address() const {
  if (!authority_ && (certificate_ || key_ || revocations_ || peer_name_))
    return fail("TLS needs --tls-ca, to verify the peer");
  if (key_ && !certificate_) return fail("--tls-key needs --tls-cert");
  if (authority_ && !endpoint_) return fail("TLS is only for --fe");
  if (!endpoint_) return std::nullopt;
  mgmt::ExecutiveAddress address{*endpoint_};
  if (authority_)
    address.tls = {*authority_, certificate_.value_or(""), key_.value_or(""), revocations_.value_or(""),
                   peer_name_.value_or("")};
  return address;
}

void AccessOptions::add_to(std::vector<Option>& options) {
  options.push_back({"--device", "NAME[:PORT]", "The local port to ask from (default: the first active)",
                     into(access_.device, parse_device)});
  executive_.add_to(options);
  options.push_back({"--timeout", "S", "How long to wait for each of two tries (default: 5)",
                     into(access_.timeout, parse_duration)});
}

Result<mgmt::Access> AccessOptions::access() const {
  auto executive = executive_.address();
  if (!executive) return fail(executive.error());
  if (*executive && !access_.device.name.empty()) return fail("give --device or --fe, not both");
  if (access_.timeout < 1ms || access_.timeout > 1h) return fail("--timeout must be from 1ms to 1h");
  mgmt::Access access = access_;
  access.executive = std::move(*executive);
  return access;
}

Result<Time> parse_past(std::string_view text) {
  return parse_moment(text, std::chrono::system_clock::now());
}

}  // namespace fabscope::cli
