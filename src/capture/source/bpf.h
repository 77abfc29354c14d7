// tcpdump's filter expressions.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/result.h"
#include "packets/file/record.h"

struct pcap;
struct bpf_program;  // NOLINT(readability-identifier-naming): libpcap's

namespace fabscope::capture {

class BpfProgram {
 public:
  /// For the link type of an open handle.
  static Result<BpfProgram> compile(pcap* handle, const std::string& expression);
  /// `link_type` is a capture file's number for it.
  static Result<BpfProgram> compile(std::uint16_t link_type, const std::string& expression);

  /// Accepts the same packets, but only `length` bytes of those that `exception` does not match.
  [[nodiscard]] BpfProgram cutting(std::uint32_t length, const BpfProgram& exception) const;

  [[nodiscard]] bool matches(const packets::Record& record) const;
  [[nodiscard]] bpf_program* get() const { return program_.get(); }

 private:
  BpfProgram() = default;

  std::shared_ptr<bpf_program> program_;
};

/// For the sources that have no kernel to run the filter. An empty expression keeps everything.
class BpfFilter {
 public:
  explicit BpfFilter(std::string expression) : expression_(std::move(expression)) {}

  /// Compiles it for a link type that it has not met, and fails if it means nothing there.
  Result<> prepare(std::uint16_t link_type);
  /// The record is of the link type that was last prepared.
  [[nodiscard]] bool matches(const packets::Record& record) const {
    return current_ == nullptr || current_->matches(record);
  }

 private:
  std::string expression_;
  std::map<std::uint16_t, BpfProgram> programs_;
  const BpfProgram* current_ = nullptr;
};

}  // namespace fabscope::capture
