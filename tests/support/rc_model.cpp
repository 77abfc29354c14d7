#include "support/rc_model.h"

#include <functional>
#include <map>
#include <random>

namespace fabscope::test {
namespace {

constexpr Duration kPacketTime = 2us;
constexpr Duration kHop = 7us;
constexpr Duration kOvertaken = 5us;
constexpr Duration kTimeout = 67ms;
constexpr std::uint32_t kPacketsInMessage = 4;

class Run {
 public:
  Run(const RcModel& model, Recording& recording)
      : model_(model), recording_(recording), random_(model.seed) {}

  RcModel::Truth finish() {
    after(0us, [this] { pump(); });
    while (!events_.empty()) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    return truth_;
  }

 private:
  void after(Duration delay, std::function<void()> event) { events_.emplace(now_ + delay, std::move(event)); }

  bool happens(double chance, std::uint32_t index) {
    const bool spared = index < model_.window || index + model_.window >= model_.packets;
    return !spared && static_cast<double>(random_()) < chance * std::mt19937::max();
  }

  void travel(const RcModel::Stretch& stretch, std::uint32_t index, const std::function<void()>& arrive) {
    if (happens(stretch.loss, index)) {
      ++truth_.lost;
      return;
    }
    const bool delayed = happens(stretch.delay, index);
    truth_.delayed += delayed ? 1 : 0;
    after(delayed ? kHop + kOvertaken : kHop, arrive);
    if (!happens(stretch.duplication, index)) return;
    ++truth_.duplicated;
    after(kHop + 100ns, arrive);
  }

  void record(const Roce& packet) {
    // Each packet moves the recording's clock on by a microsecond of its own accord.
    recording_.wait(now_ - std::exchange(recorded_, now_) - 1us).add(packet);
  }

  void pump() {
    pumping_ = cursor_ < std::min(model_.packets, acknowledged_ + model_.window);
    if (!pumping_) {
      after(kTimeout, [this, sent = sent_] {
        if (sent_ == sent && acknowledged_ < model_.packets) go_back();
      });
      return;
    }
    const std::uint32_t index = cursor_++;
    const bool is_retransmission = index < highest_;
    highest_ = std::max(highest_, cursor_);
    ++sent_;
    travel(model_.before_tap, index,
           [this, index, is_retransmission] { pass_tap(index, is_retransmission); });
    after(kPacketTime, [this] { pump(); });
  }

  void go_back() {
    cursor_ = acknowledged_;
    if (!pumping_) pump();
  }

  void pass_tap(std::uint32_t index, bool is_retransmission) {
    if (happens(model_.tap_misses, index)) {
      ++truth_.missed_by_tap;
    } else {
      constexpr std::array kOpcodes{op::kWriteFirst, op::kWriteMiddle, op::kWriteMiddle, op::kWriteLast};
      const std::uint8_t opcode = kOpcodes.at(index % kPacketsInMessage);
      record({.opcode = opcode,
              .psn = model_.first_psn + index,
              .size = 256,
              .ack_request = opcode == op::kWriteLast});
      truth_.retransmissions_at_tap += is_retransmission ? 1 : 0;
      truth_.retransmissions_that_lead += is_retransmission && index > highest_at_tap_ ? 1 : 0;
      highest_at_tap_ = std::max(highest_at_tap_, index);
    }
    travel(model_.after_tap, index, [this, index] { receive(index); });
  }

  void receive(std::uint32_t index) {
    if (index > expected_) {
      if (!std::exchange(complained_, true)) answer(expected_, syndrome::kSequenceError);
      return;
    }
    const bool is_duplicate = index < expected_;
    if (!is_duplicate) {
      ++expected_;
      complained_ = false;
    }
    if (is_duplicate || expected_ % kPacketsInMessage == 0) answer(expected_ - 1, syndrome::kAck);
  }

  void answer(std::uint32_t index, std::uint8_t how) {
    const bool is_nak = how != syndrome::kAck;
    truth_.naks += is_nak ? 1 : 0;
    after(kHop, [this, index, how] {
      if (model_.tap_sees_replies) record(answer_to({.psn = model_.first_psn + index}, how));
    });
    after(2 * kHop, [this, index, is_nak] {
      acknowledged_ = std::max(acknowledged_, is_nak ? index : index + 1);
      cursor_ = std::max(cursor_, acknowledged_);
      if (is_nak) go_back();
      if (!pumping_) pump();
    });
  }

  const RcModel& model_;
  Recording& recording_;
  std::mt19937 random_;
  std::multimap<Duration, std::function<void()>> events_;
  Duration now_{};
  Duration recorded_{};
  RcModel::Truth truth_;

  std::uint32_t cursor_ = 0;
  std::uint32_t highest_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::uint64_t sent_ = 0;
  bool pumping_ = false;

  std::uint32_t highest_at_tap_ = 0;
  std::uint32_t expected_ = 0;
  bool complained_ = false;
};

}  // namespace

RcModel::Truth RcModel::run(Recording& recording) const { return Run(*this, recording).finish(); }

}  // namespace fabscope::test
