// Discovers the subnet and sweeps it once. Then, for each line of input, sweeps it again and prints the
// seconds that took and the ports that it read.
#include <iostream>

#include "collect/mgmt/probe.h"
#include "collect/mgmt/umad.h"

int main() try {
  using namespace fabscope;
  const auto transport = mgmt::open_umad(mgmt::choose_port(mgmt::local_ports(), {}).value()).value();
  mgmt::Engine engine(*transport, {});
  const auto probe = mgmt::infiniband_probe(engine, "bench", 0);
  if (!probe->discover() || !probe->sweep()) return 1;
  for (std::string line; std::getline(std::cin, line);) {
    const Duration start = engine.uptime();
    if (!probe->sweep() || !probe->fabric().unanswered.empty()) return 1;
    const Duration taken = engine.uptime() - start;
    const auto was_read = [&](model::PortRef port) { return !probe->fabric().latest.at(port).empty(); };
    std::cout << in_seconds(taken) << ' ' << std::ranges::count_if(probe->fabric().ports(), was_read) << '\n'
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "time_sweep: no simulated fabric: " << error.what() << '\n';
  return 1;
}
