#include "importers/logs/kernel_excerpt.h"

#include <algorithm>
#include <array>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers::logs {
namespace {

bool is_about_devices(const Message& message) {
  using enum model::Sign;
  constexpr std::array kSigns{
      driver_start, shutdown,       carrier_lost,      carrier_gained, module_error,
      overheating,  adapter_failed, adapter_recovered, adapter_remark, registration_failed,
      send_stall,   bus_error,      bus_remark,        iommu_fault,    xid,
      gpu_fault};
  return std::ranges::count(kSigns, message.sign) > 0 && !message.has(Message::kIsCommon) &&
         std::ranges::any_of(kernel_messages(), [&](const Message& row) { return &row == &message; });
}

/// The number before the next comma, which it takes off `header`.
std::optional<std::uint64_t> take_header_number(std::string_view& header) {
  const std::string_view digits = header.substr(0, header.find(','));
  header.remove_prefix(std::min(digits.size() + 1, header.size()));
  return whole_number(digits);
}

}  // namespace

bool KernelExcerpt::is_wanted(std::string_view text) {
  if (Matcher::find_candidate(text, 0) == std::string_view::npos) return false;
  const MatchedLine line = matcher_.match(text);
  if (line.layout->message == nullptr || !is_about_devices(*line.layout->message)) return false;
  // Only a driver's name comes before a real message. The command line and audit records can quote any text.
  const std::string_view before = line.text.substr(0, line.layout->matched.start);
  return before.find_first_of("=\"") == std::string_view::npos && !contains(before, "ommand line");
}

void KernelExcerpt::add(std::string_view record) {
  // What user space writes has a facility, in the bits above the level.
  constexpr std::uint64_t kLowestKernelLevel = 7;
  constexpr std::size_t kStampBytes = std::string_view("2025-03-11T07:05:00,000000+00:00 ").size();
  record = record.substr(0, record.find('\n'));
  const std::size_t end_of_header = record.find(';');
  if (end_of_header == std::string_view::npos) return;
  std::string_view header = record.substr(0, end_of_header);
  const auto level = take_header_number(header);
  const auto sequence = take_header_number(header);
  const auto microseconds = take_header_number(header);
  if (!level || *level > kLowestKernelLevel || !sequence || !microseconds) return;

  std::string_view text = record.substr(end_of_header + 1, kMaxLineBytes - kStampBytes);
  // After its code, an Xid names the process that was using the GPU.
  text = trimmed(text.substr(0, text.find(" pid=")));
  // The kernel escapes all other bytes.
  if (!std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }) ||
      !is_wanted(text))
    return;

  const Duration uptime =
      time_from(*microseconds / 1'000'000, *microseconds % 1'000'000 * 1000).time_since_epoch();
  const std::string time = rfc3339(std::min(origin_ + uptime, now_));
  const std::size_t point = time.find('.');
  lines_.push_back(fmt::format("{},{}+00:00 {}", time.substr(0, point), time.substr(point + 1, 6), text));
  if (lines_.size() > kMaxLines) lines_.pop_front();
}

}  // namespace fabscope::importers::logs
