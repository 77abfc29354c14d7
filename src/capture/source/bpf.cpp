#include "capture/source/bpf.h"

#include <pcap/pcap.h>

#include <span>
#include <vector>

#include "wire/link.h"

namespace fabscope::capture {

Result<BpfProgram> BpfProgram::compile(pcap* handle, const std::string& expression) {
  BpfProgram compiled;
  compiled.program_.reset(new bpf_program(), [](bpf_program* program) {
    pcap_freecode(program);
    delete program;
  });
  if (pcap_compile(handle, compiled.get(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) != 0)
    return fail("--bpf: {}", pcap_geterr(handle));
  return compiled;
}

Result<BpfProgram> BpfProgram::compile(std::uint16_t link_type, const std::string& expression) {
  const std::unique_ptr<pcap, decltype(&pcap_close)> handle(
      pcap_open_dead(link_type == wire::link_type::kRawIp ? DLT_RAW : link_type, packets::kLargestRecord),
      pcap_close);
  if (!handle) throw std::bad_alloc();
  auto compiled = compile(handle.get(), expression);
  if (compiled || link_type != wire::link_type::kInfiniband) return compiled;
  return fail("{}; on InfiniBand it knows only link[OFFSET] and len, so try --filter",
              compiled.error().message);
}

/// Wherever this program would accept, it goes on into the other, whose refusals become short accepts.
BpfProgram BpfProgram::cutting(std::uint32_t length, const BpfProgram& exception) const {
  constexpr std::uint16_t kReturn = BPF_RET | BPF_K;
  const auto joined = std::make_shared<std::pair<bpf_program, std::vector<bpf_insn>>>();
  std::vector<bpf_insn>& steps = joined->second;
  for (const bpf_insn step : std::span(program_->bf_insns, program_->bf_len)) {
    const auto to_end = static_cast<bpf_u_int32>(program_->bf_len - steps.size() - 1);
    steps.push_back(step.code == kReturn && step.k != 0 ? bpf_insn{BPF_JMP | BPF_JA, 0, 0, to_end} : step);
  }
  for (const bpf_insn step : std::span(exception.program_->bf_insns, exception.program_->bf_len))
    steps.push_back(step.code == kReturn && step.k == 0 ? bpf_insn{kReturn, 0, 0, length} : step);
  joined->first = {static_cast<u_int>(steps.size()), steps.data()};
  BpfProgram program;
  program.program_ = {joined, &joined->first};
  return program;
}

bool BpfProgram::matches(const packets::Record& record) const {
  const pcap_pkthdr header{.caplen = static_cast<bpf_u_int32>(record.data.size()), .len = record.length};
  return pcap_offline_filter(program_.get(), &header, record.data.data()) != 0;
}

Result<> BpfFilter::prepare(std::uint16_t link_type) {
  if (expression_.empty()) return {};
  auto found = programs_.find(link_type);
  if (found == programs_.end()) {
    auto compiled = BpfProgram::compile(link_type, expression_);
    if (!compiled) return fail(compiled.error());
    found = programs_.emplace(link_type, std::move(*compiled)).first;
  }
  current_ = &found->second;
  return {};
}

}  // namespace fabscope::capture
