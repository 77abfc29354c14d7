#include "fuzz/collect_targets.h"

#include <cmath>

#include "base/text/text.h"
#include "collect/host/dcb.h"
#include "collect/host/lldp.h"
#include "collect/host/qos.h"
#include "collect/modules/read_module.h"
#include "fuzz/promise.h"
#include "importers/logs/kernel_excerpt.h"

namespace fabscope::fuzz {
namespace {

void is_possible_qos(const model::Qos& qos) {
  promise(qos.trust.empty() || qos.trust == "dscp" || qos.trust == "pcp", "trust is one of two fields");
  promise(
      qos.dscp_priorities.empty() || (qos.dscp_priorities.size() == model::kDscpValues &&
                                      qos.dscp_priorities.find_first_not_of("01234567") == std::string::npos),
      "a DSCP map has a priority for every value");
  for (const auto& byte :
       {qos.pfc, qos.ecn_notification, qos.ecn_reaction, qos.forced_traffic_class, qos.cm_traffic_class})
    promise(byte.value_or(0) <= UINT8_MAX, "masks and traffic classes have eight bits");
}

class IdenticalFiles final : public host::SysfsFiles {
 public:
  explicit IdenticalFiles(std::string_view content) : content_(content) {}

  [[nodiscard]] std::string read_part(const std::string& /*file*/, std::size_t /*offset*/,
                                      std::size_t size) const override {
    return std::string(content_.substr(0, size));
  }
  [[nodiscard]] bool is_folder(const std::string& /*path*/) const override { return true; }
  [[nodiscard]] bool is_listed(const std::string& /*path*/) const override { return true; }
  [[nodiscard]] std::string real_path(const std::string& path) const override { return path; }

 private:
  [[nodiscard]] std::vector<std::string> list(const std::string& /*folder*/) const override { return {}; }
  [[nodiscard]] std::string read_link(const std::string& /*link*/) const override { return {}; }

  std::string_view content_;
};

}  // namespace

void dcb_reply(Bytes input) {
  const std::vector<std::uint8_t> aligned(input.begin(), input.end());
  for (const char* driver : {"mlx5_core", "bnxt_en"})
    is_possible_qos(host::qos_in_dcb_reply(aligned, driver));
}

void module_memory(Bytes input) {
  constexpr std::size_t kHalf = 128;
  unsigned reads = 0;
  const auto read = [&](std::uint8_t device, wire::MemoryRange range) {
    promise(++reads <= 10, "a module takes few requests");
    promise(range.size > 0 && (range.address % kHalf) + range.size <= kHalf &&
                (range.page == 0 || range.address >= kHalf),
            "a request stays in one half of a page, as the kernel demands");
    const std::size_t halves = device == 0x51 ? 6 : std::min<std::size_t>(range.page, 4);
    const Bytes bytes = up_to(after(input, (halves * kHalf) + range.address), range.size);
    return std::vector(bytes.begin(), bytes.end());
  };
  const auto module = modules::read_module(read, 4);
  if (!module) return;
  const model::ModuleReadings& readings = module->readings;
  for (const auto* monitor :
       {&readings.celsius, &readings.volts, &readings.bias_milliamps, &readings.rx_dbm, &readings.tx_dbm})
    promise(monitor->values.size() <= 8 &&
                std::ranges::all_of(monitor->values, [](double value) { return std::isfinite(value); }),
            "a monitor has a number for each of at most eight lanes");
}

void lldp_neighbours(Bytes input) {
  const auto neighbours = host::neighbours_in(as_text(input), {.hosts = {"gpu7"}});
  if (!neighbours) return promise(!neighbours.error().message.empty(), "an error has a message");
  for (const auto& [interface, neighbour] : *neighbours)
    promise(!neighbour.system.empty() && !neighbour.port.empty(), "a neighbour has a name and a port");
}

void kernel_records(Bytes input) {
  using importers::logs::KernelExcerpt;
  KernelExcerpt excerpt(time_from(1'700'000'000, 0), time_from(1'800'000'000, 0));
  for (std::string_view rest = as_text(input); !rest.empty();) {
    const std::string_view record = rest.substr(0, rest.find('\n'));
    excerpt.add(record);
    rest.remove_prefix(std::min(record.size() + 1, rest.size()));
  }
  promise(excerpt.lines().size() <= KernelExcerpt::kMaxLines, "the number of lines is limited");
  for (const std::string& line : excerpt.lines()) {
    stays_one_line(line);
    promise(line.size() <= KernelExcerpt::kMaxLineBytes && line.starts_with("202"),
            "a line is short and dated");
    promise(!contains(line, " pid="), "no line names a process");
  }
}

void qos_files(Bytes input) {
  std::vector<model::Unread> unread;
  is_possible_qos(host::read_qos(IdenticalFiles(as_text(input)), "class/infiniband", false,
                                 {.name = "mlx5_bond_0"}, {.number = 1, .members = {{"eth0"}, {"eth1"}}},
                                 unread));
  promise(unread.empty(), "members with the same files agree");
}

}  // namespace fabscope::fuzz
