#include "capture/sniffer/firmware.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>

#include "base/text/text.h"
#include "capture/sniffer/mstflint.h"

namespace fabscope::capture {
namespace {

// Any other request is the number of the queue pair to attach, which has 24 bits.
constexpr std::uint32_t kPrepareRequest = 1U << 24;
constexpr std::uint32_t kDetachRequest = 2U << 24;
/// mstflint waits 41 s for each command, and a request may take three.
constexpr std::chrono::seconds kFirmwarePatience{150};

/// A port's sniffer, with a file under /run that locks it and says what is attached. Like the
/// attachment, the file survives its process and not a reboot.
class PortSniffer {
 public:
  explicit PortSniffer(model::CapturePort port) : port_(std::move(port)) {}

  Result<> open(const std::optional<std::string>& adapter) {
    const std::string path = fmt::format("/run/fabscope-sniffer-{}-{}", port_.device, port_.port);
    file_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file_ && errno == EACCES)
      return fail("the firmware sniffer needs root, with the capability CAP_SYS_ADMIN");
    if (!file_) return fail("{}: cannot create: {}", path, errno_text());
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return fail("another capture is using its sniffer");
    if (pread(file_.get(), &state_, sizeof state_, 0) != sizeof state_) state_ = {};
    // mstflint knows no device by a name that udev gave it.
    auto library = Mstflint::open(adapter.value_or(port_.pci_address.value_or(port_.device)));
    if (!library) return fail(library.error());
    library_ = std::move(*library);
    return {};
  }

  [[nodiscard]] bool is_attached() const { return state_.attached != std::array<std::uint8_t, 2>{}; }

  /// It is noted first, since the process may die between the two steps.
  Result<> attach(std::uint32_t queue_pair, std::uint8_t transmit) {
    state_.queue_pair = queue_pair;
    if (!note(transmit, 1)) return fail("cannot note the attachment under /run: {}", errno_text());
    const auto [sent, may_take_effect] = send(transmit, 1);
    if (sent) return {};
    if (!send(transmit, 0).done && may_take_effect) return fail("{}; {}", sent.error().message, advice());
    note(transmit, 0);
    return fail(sent.error());
  }

  /// One direction's failure does not keep the other attached.
  Result<> detach(bool even_if_not_noted) {
    Result<> result;
    for (const std::uint8_t transmit : std::array<std::uint8_t, 2>{0, 1}) {
      if (state_.attached.at(transmit) == 0 && !even_if_not_noted) continue;
      const Result<> sent = send(transmit, 0).done;
      if (sent) note(transmit, 0);
      if (!sent) result = sent;
    }
    return result;
  }

  [[nodiscard]] std::string advice() const {
    return fmt::format("run 'fabscope capture --device {} --detach'", port_.name());
  }

 private:
  struct State {
    std::uint32_t queue_pair = 0;
    std::array<std::uint8_t, 2> attached{};  ///< for receiving, and for transmitting
  };

  bool note(std::uint8_t transmit, std::uint8_t attached) {
    state_.attached.at(transmit) = attached;
    return pwrite(file_.get(), &state_, sizeof state_, 0) == sizeof state_;
  }

  Mstflint::Outcome send(std::uint8_t transmit, std::uint8_t attach) {
    return library_->send({0, transmit, attach, static_cast<std::uint8_t>(port_.port), state_.queue_pair});
  }

  model::CapturePort port_;
  Descriptor file_;
  State state_;
  std::unique_ptr<Mstflint> library_;
};

class SnifferWatchdog final : public Helper::Job {
 public:
  SnifferWatchdog(const model::CapturePort& port, std::optional<std::string> adapter, Direction direction)
      : sniffer_(port), adapter_(std::move(adapter)), direction_(direction) {}

  ~SnifferWatchdog() override {
    if (const Result<> detached = detach(); !detached)
      static_cast<void>(
          std::fputs(("fabscope: " + printable(detached.error().message) + '\n').c_str(), stderr));
  }

  Result<Helper::Answer> answer(std::uint32_t request) override {
    const Result<> done = request == kPrepareRequest  ? prepare()
                          : request == kDetachRequest ? detach()
                                                      : attach(request);
    if (!done) return fail(done.error());
    return Helper::Answer();
  }

 private:
  enum class Stage : std::uint8_t { unprepared, prepared, attached, over };

  Result<> prepare() {
    if (std::exchange(stage_, Stage::over) != Stage::unprepared)
      return fail("the sniffer was prepared twice");
    if (Result<> opened = sniffer_.open(adapter_); !opened) return opened;
    if (sniffer_.is_attached())
      return fail("an earlier capture left its sniffer attached; {}", sniffer_.advice());
    stage_ = Stage::prepared;
    return {};
  }

  Result<> attach(std::uint32_t queue_pair) {
    if (stage_ != Stage::prepared) return fail("the sniffer can be attached only once");
    stage_ = Stage::attached;
    Result<> done = direction_ == Direction::sent ? Result<>() : sniffer_.attach(queue_pair, 0);
    if (done && direction_ != Direction::received) done = sniffer_.attach(queue_pair, 1);
    return done;
  }

  Result<> detach() {
    if (std::exchange(stage_, Stage::over) != Stage::attached) return {};
    const Result<> detached = sniffer_.detach(false);
    return detached ? detached : fail("{}; {}", detached.error().message, sniffer_.advice());
  }

  PortSniffer sniffer_;
  std::optional<std::string> adapter_;
  Direction direction_;
  Stage stage_ = Stage::unprepared;
};

Result<> outcome_of(const Result<Helper::Answer>& answer) {
  return answer ? Result<>() : fail(answer.error());
}

}  // namespace

Result<FirmwareSniffer> FirmwareSniffer::prepare(const model::CapturePort& port,
                                                 const std::optional<std::string>& adapter,
                                                 Direction direction) {
  auto helper = Helper::start("the process that holds the firmware sniffer", kFirmwarePatience,
                              [&] { return std::make_unique<SnifferWatchdog>(port, adapter, direction); });
  if (!helper) return fail(helper.error());
  if (const auto prepared = (*helper)->ask(kPrepareRequest); !prepared) return fail(prepared.error());
  return FirmwareSniffer(std::move(*helper));
}

Result<> FirmwareSniffer::attach(std::uint32_t queue_pair) { return outcome_of(helper_->ask(queue_pair)); }

Result<> FirmwareSniffer::detach() { return outcome_of(helper_->ask(kDetachRequest)); }

Result<bool> detach_firmware_sniffer(const model::CapturePort& port) {
  if (port.method != model::CaptureMethod::firmware) return fail("{} has no firmware sniffer", port.name());
  PortSniffer sniffer(port);
  Result<> done = sniffer.open(std::nullopt);
  const bool was_noted = sniffer.is_attached();
  // With nothing noted it may be ibdump's attachment, so both directions are tried.
  if (done) done = sniffer.detach(!was_noted);
  if (!done) return fail("{}: {}", port.name(), done.error().message);
  return was_noted;
}

}  // namespace fabscope::capture
