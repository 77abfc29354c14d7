#include "bench/session/session.h"

#include "bench/session/machine.h"

namespace fabscope::bench {

void check_transport(const Test& test) {
  if (test.transport != Transport::none) test.is_rdma() ? check_rdma() : check_sockets(test.transport);
}

void measure(Session& session) {
  const Test& test = session.test();
  session.job.size = test.is_atomic() ? 8 : session.plan().wanted_size();
  session.job.peer_is_fabscope = session.control.extended();
  session.timeout = session.control.timeout();
  if (session.plan().uses_gpu() || session.plan().group)
    session.control.set_timeout(std::max(session.timeout, kSlowSetup));
  {
    // So that the buffers lie in that processor's memory.
    const CpuPinning pinned(session.job.side().cpu);
    test.is_rdma() ? connect_rdma(session) : connect_sockets(session);
  }
  session.result.message_bytes = session.job.size;
  if (!test.is_rdma()) {
    const HostBytes address = session.control.local().host();
    Interface interface = interface_with(address);
    if (interface.name.empty() || address == session.control.remote().host()) interface = {"lo"};
    session.me().interface = interface.name;
    session.me().line_bits_per_second = interface.bits_per_second;
  }
  supervise(session);
}

Failure silent_peer_failure(const Session& session, Duration length) {
  const Test& test = session.test();
  std::string advice = "Check the peer's process, and for a firewall or a smaller MTU on the way.";
  if (test.transport == Transport::udp)
    advice = "Check for a firewall that blocks UDP or its fragments. --data-port fixes the port.";
  if (test.is_rdma()) {
    advice =
        "Check that the two ports can reach each other, that every switch between them carries this MTU and "
        "traffic class, and that nothing blocks UDP port 4791 on RoCE. If a latency test passes, suspect the "
        "MTU.";
  }
  return {Failure::Kind::silent, "running the test", "no message arrived for " + readable(length), advice};
}

}  // namespace fabscope::bench
