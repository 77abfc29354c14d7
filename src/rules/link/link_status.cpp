// What NVIDIA's firmware says is wrong with a link, and why it last went down. The codes are those of the
// PDDR register, as mstflint lists them.
#include <cctype>

#include "base/text/text.h"
#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

enum class StatusMeaning : std::uint8_t {
  nothing,
  /// A spare port, or one whose far end is off, says the same.
  innocent,
  /// The far end is there, and the link does not come up.
  failed_link,
  bad_signal,
  slower,
  failed_module,
};

struct StatusCodes {
  unsigned first, last;
  StatusMeaning meaning;
  std::string_view words;
};

constexpr unsigned kBadSignalCode = 15;

/// The first row that fits stands.
constexpr auto kStatusCodes = [] {
  using enum StatusMeaning;
  constexpr std::string_view kNegotiation = "the ends fail to negotiate a link";
  constexpr std::string_view kTraining = "the link fails to train";
  constexpr std::string_view kSignal = "the signal is bad";
  constexpr std::string_view kProtocol = "the cable does not support the port's protocol";
  constexpr std::string_view kSlower = "the link runs at a lower speed than it should";
  constexpr std::string_view kCommand = "the port was switched off by a command";
  constexpr std::string_view kPower = "there is not enough power for the module";
  constexpr std::string_view kUnsupported = "the cable is not supported";
  return std::to_array<StatusCodes>({
      {0, 0, nothing, ""},
      {1, 1, innocent, kCommand},
      {2, 4, innocent, kNegotiation},
      {5, 8, failed_link, kTraining},
      {9, 13, failed_link, "the ends do not lock on to each other's coding or FEC"},
      {14, 14, innocent, "the far end reports a fault"},
      {kBadSignalCode, kBadSignalCode, bad_signal, kSignal},
      {16, 16, failed_link, kProtocol},
      {17, 17, bad_signal, kSignal},
      {24, 32, failed_link, kProtocol},
      {34, 35, slower, kSlower},
      {38, 39, innocent, kNegotiation},
      {42, 42, bad_signal, kSignal},
      {48, 49, bad_signal, kSignal},
      {52, 52, bad_signal, kSignal},
      {57, 57, innocent, "no signal is detected"},
      {60, 60, innocent, "no far end has been detected for a long time"},
      {62, 66, failed_link, kTraining},
      {69, 69, innocent, kNegotiation},
      {70, 70, bad_signal, "the bit error rate is too high"},
      {128, 128, nothing, ""},
      {1023, 1023, nothing, ""},
      {1024, 1024, innocent, "no cable is plugged in"},
      {1026, 1027, failed_module, "the module's memory cannot be read"},
      {1025, 1029, failed_module, kUnsupported},
      {1030, 1030, failed_module, "the module overheated and was shut down"},
      {1031, 1031, failed_module, "the cable has a short circuit"},
      {1032, 1032, failed_module, kPower},
      {1033, 1034, innocent, kCommand},
      {1035, 1035, failed_module, kPower},
      {1036, 1036, failed_module, kUnsupported},
      {1040, 1040, failed_module, kPower},
      {1043, 1046, slower, kSlower},
      {1042, 1053, failed_module, "the module fails to start"},
      {1054, 1054, innocent, kCommand},
      {1055, 1063, failed_module, "the external laser has a fault"},
  });
}();

struct DownReason {
  unsigned code;
  /// mstflint's.
  std::string_view name;
  std::string_view words;
  /// A restart of the far end, or a pulled cable, does not bring it.
  bool shows_wear = false;
};

constexpr std::string_view kByCommand = "of a command";
constexpr std::string_view kByErrors = "of too many bit errors";
constexpr std::string_view kByLostLock = "the receiver lost its lock on the signal";
constexpr std::string_view kByFarEnd = "the far end was reset or switched off";
constexpr std::string_view kByFarFault = "the far end reported a fault";
constexpr std::string_view kByCredits = "the far end gave no credits for too long";
constexpr std::string_view kByRetransmission = "retransmission failed";

constexpr auto kDownReasons = std::to_array<DownReason>({
    {0, "No_link_down_indication", ""},
    {1, "Unknown_reason", ""},
    {2, "Hi_BER", kByErrors, true},
    {3, "Block_Lock_loss", kByLostLock},
    {4, "Alignment_loss", kByLostLock},
    {5, "FEC_sync_loss", kByLostLock},
    {6, "PLL_lock_loss", kByLostLock},
    {9, "Minor_Error_threshold_exceeded", kByErrors, true},
    {10, "Physical_layer_retransmission_timeout", kByRetransmission},
    {11, "Heartbeat_errors", "its heartbeats went unanswered"},
    {12, "Link_Layer_credit_monitoring_watchdog", kByCredits},
    {13, "Link_Layer_integrity_threshold_exceeded", kByErrors, true},
    {14, "Link_Layer_buffer_overrun", "its receive buffers overran"},
    {15, "Down_by_outband_command_with_healthy_link", kByCommand},
    {16, "Down_by_outband_command_for_link_with_hi_ber", "of a command, while it had many bit errors"},
    {17, "Down_by_inband_command_with_healthy_link", kByCommand},
    {18, "Down_by_inband_command_for_link_with_hi_ber", "of a command, while it had many bit errors"},
    {20, "Received_Remote_Fault", kByFarFault},
    {21, "Received_TS1", "the far end began to train again"},
    {22, "Down_by_management_command", kByCommand},
    {23, "Cable_was_unplugged", "the cable was unplugged"},
    {24, "Cable_access_issue", "the module could not be read"},
    {25, "Thermal_shutdown", "the module overheated", true},
    {25, "Cable_Thermal_shutdown", "the module overheated", true},
    {26, "Current_issue", "the module drew too much current", true},
    {27, "Power_budget", "there was not enough power for the module"},
    {28, "Fast_recovery_raw_ber", kByErrors, true},
    {29, "Fast_recovery_effective_ber", kByErrors, true},
    {30, "Fast_recovery_symbol_ber", kByErrors, true},
    {31, "Fast_recovery_credit_watchdog", kByCredits},
    {32, "Peer_side_down_to_sleep_state", kByFarEnd},
    {33, "Peer_side_down_to_disable_state", kByFarEnd},
    {34, "Peer_side_down_to_disable_and_port_lock", kByFarEnd},
    {35, "Peer_side_down_due_to_thermal_event", "the far end overheated", true},
    {36, "Peer_side_down_due_to_force_event", kByFarEnd},
    {37, "Peer_side_down_due_to_reset_event", kByFarEnd},
    {38, "Reset_no_power_cycle", "the device was reset"},
    {39, "Fast_recovery_tx_plr_trigger", "it had to retransmit too much", true},
    {43, "Too_many_link_error_recoveries", "it had to retrain too often", true},
    {47, "Hi_SER", kByErrors, true},
    {48, "Down_by_nmx_adminstate_cmd", kByCommand},
});

/// Exports differ in case, and in spaces for underscores.
bool is_same_name(std::string_view one, std::string_view other) {
  const auto plain = [](char letter) {
    return letter == ' ' ? '_' : std::tolower(static_cast<unsigned char>(letter));
  };
  return std::ranges::equal(one, other, {}, plain, plain);
}

void judge_down_reason(const model::VendorCode& reason, PhysicalSigns& signs) {
  // It may be months old, so the link ranks below those that show wear now.
  constexpr double kShareOfOldLinkDown = 0.05;
  const auto* known = std::ranges::find_if(kDownReasons, [&](const DownReason& each) {
    return reason.code ? each.code == *reason.code : is_same_name(each.name, trimmed(reason.text));
  });
  if (known == kDownReasons.end()) {
    if (!reason.code && (reason.text.empty() || reason.text == "N/A")) return;
    signs.push_back(
        {PhysicalSign::Grade::detail,
         fmt::format("gives '{:.80}' as the reason that it last went down",
                     reason.text.empty() ? std::to_string(reason.code.value_or(0)) : reason.text)});
  } else if (!known->words.empty()) {
    signs.push_back({known->shows_wear ? PhysicalSign::Grade::wear : PhysicalSign::Grade::detail,
                     fmt::format("last went down because {} ({})", known->words, known->name),
                     {{"link_down_reason", std::uint64_t{known->code}}},
                     kShareOfOldLinkDown});
  }
}

/// Firmware also says this of links whose few raw errors are all corrected, so the rates decide.
void grade_bad_signal(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSign& sign) {
  constexpr double kHarmlessRawRate = 1e-7;
  constexpr double kShareOfHarmlessSignal = 0.3;
  const std::optional<double>& raw = port.read.rates.raw;
  sign.grade = PhysicalSign::Grade::warning;
  if (!raw) {
    sign.is_doubtful = true;
    sign.action =
        "'mlxlink -c' shows whether bit errors confirm it. If so, reseat and clean the cable at both ends, "
        "then replace it.";
    return;
  }
  sign.text += fmt::format(", at a raw bit error rate of {:.1e}", *raw);
  if (*raw > kHarmlessRawRate * thresholds.ber_limit_factor) return;
  sign.grade = PhysicalSign::Grade::wear;
  sign.weight = kShareOfHarmlessSignal;
}

void judge_status(const PhysicalPort& port, const model::VendorCode& status,
                  const model::Thresholds& thresholds, PhysicalSigns& signs) {
  const bool says_bad_signal = lower_case(status.text).starts_with("bad signal integrity");
  const unsigned code =
      status.code.value_or(0) == 0 && says_bad_signal ? kBadSignalCode : status.code.value_or(0);
  const auto* known = std::ranges::find_if(
      kStatusCodes, [&](const StatusCodes& each) { return code >= each.first && code <= each.last; });
  const StatusMeaning meaning = known == kStatusCodes.end() ? StatusMeaning::innocent : known->meaning;
  if (meaning == StatusMeaning::nothing) return;
  const std::string quoted = status.text.empty() ? "" : fmt::format(", '{:.120}'", status.text);
  PhysicalSign sign{
      .text = fmt::format("reports {} (status opcode {}{})",
                          known == kStatusCodes.end() ? "a problem" : fmt::format("that {}", known->words),
                          code, quoted),
      .values = {{"status_opcode", std::uint64_t{code}}},
      .action = kCleanOrReplace};
  if (meaning == StatusMeaning::bad_signal && !port.is_down()) {
    grade_bad_signal(port, thresholds, sign);
  } else if (meaning == StatusMeaning::slower) {
    if (port.is_up()) sign.grade = PhysicalSign::Grade::warning;
    sign.kind = Kind::link_degraded;
    sign.action = "Check the speeds that the far end allows. Reseat and clean the cable, then replace it.";
  } else if (meaning != StatusMeaning::innocent && port.is_down()) {
    // Nothing here says that the port is needed.
    sign.is_doubtful = true;
    sign.grade = PhysicalSign::Grade::warning;
    const bool is_of_module = meaning == StatusMeaning::failed_module;
    sign.kind = is_of_module ? Kind::module_alarm : Kind::port_down;
    sign.text.insert(0, "is down, and ");
    sign.action =
        is_of_module
            ? "Check the module's cooling and that the device supports it. Reseat it, then replace it."
            : "Check that both ends are set to the same speed and FEC. Reseat and clean the cable, then "
              "replace it.";
  }
  signs.push_back(std::move(sign));
}

}  // namespace

void judge_link_status(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs) {
  if (const auto& status = port.read.status) judge_status(port, *status, thresholds, signs);
  if (const auto& reason = port.read.last_down_reason) judge_down_reason(*reason, signs);
}

}  // namespace fabscope::rules
