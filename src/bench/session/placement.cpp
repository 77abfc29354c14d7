#include "bench/session/placement.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/text/parse.h"
#include "base/text_file.h"

namespace fabscope::bench {
namespace {

constexpr std::size_t kMaxNumaNodes = 1024;

cpu_set_t own_processors() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return allowed;
}

/// Those of a list such as "0-15,32-47" that the calling thread may use.
cpu_set_t own_processors_among(std::string_view list) {
  const cpu_set_t allowed = own_processors();
  cpu_set_t chosen{};
  for (const std::string& range : cells_of(list, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = whole_number(range.substr(0, dash));
    const auto last = dash == std::string::npos ? first : whole_number(range.substr(dash + 1));
    if (!first || !last) return {};
    for (std::uint64_t cpu = *first; cpu <= *last && cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &chosen);
    }
  }
  return chosen;
}

/// Also true where the call is forbidden, as in most containers.
bool has_default_memory_policy() {
  int mode = MPOL_DEFAULT;
  syscall(SYS_get_mempolicy, &mode, nullptr, 0UL, nullptr, 0UL);
  return mode == MPOL_DEFAULT;
}

bool prefer_memory_of(std::size_t node) {
  constexpr std::size_t kWordBits = 8 * sizeof(unsigned long);
  std::array<unsigned long, kMaxNumaNodes / kWordBits> nodes{};
  nodes.at(node / kWordBits) = 1UL << (node % kWordBits);
  // The kernel takes one bit fewer than it is told.
  return syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes.data(), kMaxNumaNodes + 1) == 0;
}

}  // namespace

NumaPlacement::NumaPlacement(const verbs::Device& adapter, unsigned threads, bool may_move) {
  // The list has every processor where the machine has one node, or does not say.
  const cpu_set_t near = own_processors_among(adapter.pci_attribute("local_cpulist"));
  if (may_move && std::cmp_greater_equal(CPU_COUNT(&near), threads)) pinning_.emplace(near);

  const auto node = whole_number(adapter.pci_attribute("numa_node"));
  if (!node || *node >= kMaxNumaNodes) return;
  const cpu_set_t now = own_processors();
  const bool has_threads = CPU_EQUAL(&now, &near);
  const bool is_default = has_default_memory_policy();
  has_set_policy_ = may_move && is_default && prefer_memory_of(*node);
  // By default a page comes from the node of the thread that first touches it.
  outcome_ = {static_cast<std::uint32_t>(*node), has_threads, has_set_policy_ || (is_default && has_threads)};
}

NumaPlacement::~NumaPlacement() {
  if (has_set_policy_) syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0UL);
}

}  // namespace fabscope::bench
