// A capture made up packet by packet, and what fabscope makes of it.
#pragma once

#include <memory>

#include "model/finding.h"
#include "packets/file/writer.h"
#include "support/frames.h"

namespace fabscope::test {

struct Outcome {
  /// "severity kind" for each finding, worst first.
  [[nodiscard]] std::vector<std::string> findings() const;
  [[nodiscard]] const model::Capture& capture() const { return evidence->captures.at(0); }
  [[nodiscard]] const model::Flow& flow(std::size_t index = 0) const { return capture().flows.at(index); }
  [[nodiscard]] const model::Finding& finding(std::size_t index = 0) const {
    return verdict.findings.at(index);
  }

  std::unique_ptr<model::Evidence> evidence;
  model::Verdict verdict;
};

/// Each file is a tap of its own. Files that are not captures are left out.
Outcome check(const std::vector<Buffer>& files);

class Recording {
 public:
  /// Each packet comes a microsecond after the last.
  Recording& add(const Roce& packet) { return add_frame(frame_of(packet)); }
  Recording& add_frame(const Buffer& frame, std::uint16_t interface = 0);
  Recording& wait(Duration duration) {
    now_ += duration;
    return *this;
  }
  /// From here on.
  Recording& snap(std::size_t length) {
    snap_length_ = length;
    return *this;
  }

  // For the usual flow: host 1's queue pair 0x10 sends to host 2's 0x20.

  Recording& send(std::initializer_list<std::uint32_t> psns);
  Recording& reply(std::uint32_t psn, std::uint8_t syndrome = syndrome::kAck);
  /// Sends each and has it acknowledged.
  Recording& exchange(std::uint32_t first_psn, std::uint32_t count);

  [[nodiscard]] Buffer file() const;
  [[nodiscard]] Outcome check() const { return test::check({file()}); }

 private:
  packets::Writer writer_{packets::Writer::Format::pcapng};
  Time now_ = time_from(1'700'000'000, 0);
  std::size_t snap_length_ = packets::kLargestRecord;
};

/// The acknowledgement, or other answer, to a request. It goes to queue pair `request.qp - 0x10`.
Roce answer_to(const Roce& request, std::uint8_t syndrome = syndrome::kAck);

}  // namespace fabscope::test
