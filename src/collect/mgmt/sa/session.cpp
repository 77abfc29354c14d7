#include "collect/mgmt/sa/session.h"

#include "wire/opa/pa_records.h"

namespace fabscope::mgmt {
namespace {

bool is_management_port(const LocalPort& port) { return std::ranges::count(port.pkeys, 0xffff) > 0; }

/// Of the management partition, as a full member if the port is one.
std::uint16_t management_pkey_index(const LocalPort& port) {
  auto found = std::ranges::find(port.pkeys, 0xffff);
  if (found == port.pkeys.end()) found = std::ranges::find(port.pkeys, 0x7fff);
  return static_cast<std::uint16_t>(found == port.pkeys.end() ? 0 : found - port.pkeys.begin());
}

}  // namespace

Gid make_gid(std::uint64_t prefix, std::uint64_t guid) {
  Gid gid{};
  put_bytes(gid.data(), prefix, std::endian::big);
  put_bytes(gid.data() + sizeof prefix, guid, std::endian::big);
  return gid;
}

Result<Session> Session::open(const Access& access) {
  Session session;
  if (!access.executive) {
    const Result<LocalPort> port = choose_port(local_ports(), access.device);
    if (!port) return fail(port.error());
    if (!port->is_active) return fail("{} is not active: no subnet manager has set it up", port->name());
    if (std::max(port->lid, port->manager_lid).value > Lid::kLastUnicast)
      return fail("{} is on a subnet with 24-bit LIDs, which takes --fe", port->name());
    session.port_ = *port;
    session.subnet_ = {port->manager_lid, port->manager_service_level, management_pkey_index(*port)};
  }
  auto transport =
      session.port_ ? open_umad(*session.port_) : open_executive(*access.executive, access.timeout);
  if (!transport) return fail(transport.error());
  session.transport_ = std::move(*transport);
  session.engine_ = std::make_unique<Engine>(*session.transport_, Limits{.window = access.window,
                                                                         .node_window = access.window,
                                                                         .retries = access.retries,
                                                                         .timeout = access.timeout});
  return session;
}

Administrator Session::subnet() const {
  const bool limited = port_ && is_omni_path() && !is_management_port(*port_);
  return {*engine_, subnet_, limited ? Administrator::Membership::limited : Administrator::Membership::full};
}

Result<Administrator> Session::performance() const {
  using wire::By;
  if (!port_) return Administrator(*engine_, {});
  if (!is_omni_path())
    return fail("{} is on InfiniBand, which has no performance administrator", port_->name());
  if (!is_management_port(*port_))
    return fail("{} is not a management port, so the PA will not answer it; use --fe", port_->name());

  const auto services =
      subnet().table(wire::Request(wire::ib::kServices).where(By::service_id, wire::opa::kPaServiceId));
  if (!services) return fail(services.error());
  for (const auto service : services->views<wire::ib::kService>()) {
    constexpr std::uint64_t kMaster = 1;
    if (service.at<"data8">(1) != kMaster) continue;
    const auto paths =
        subnet().table(wire::Request(wire::ib::kPaths)
                           .where(By::service_id, wire::opa::kPaServiceId)
                           .where(By::source_gid, make_gid(port_->subnet_prefix, port_->guid.value))
                           .where(By::gid, service.get<"gid">()));
    if (!paths) return fail(paths.error());
    for (const auto path : paths->views<wire::ib::kPath>()) {
      if ((path.get<"pkey">() & 0x7fff) == 0x7fff)
        return Administrator(*engine_,
                             {{path.get<"destination_lid">()}, path.get<"sl">(), subnet_.pkey_index});
    }
    return fail("the SA knows no path from {} to the performance manager", port_->name());
  }
  return fail("no performance manager has registered with the SA");
}

}  // namespace fabscope::mgmt
