#include "model/counters/role.h"

#include <algorithm>

namespace fabscope::model {
namespace {

struct RoleInfo {
  Role role;
  Category category;
  std::string_view explanation;
};

constexpr std::string_view kDamaged = "packets were damaged: check the cable and its transceivers";
constexpr std::string_view kFlapped = "the link went down or retrained";
constexpr std::string_view kDropped = "the port dropped packets";
constexpr std::string_view kRetransmitted = "packets were lost or reordered on the way, and sent again";
constexpr std::string_view kUnanswered = "the peer did not answer in time";
constexpr std::string_view kErrors = "the port counted errors";
constexpr std::string_view kPaused = "the link was paused by flow control";
constexpr std::string_view kMarked = "a switch marked congestion, and the sender was told to slow down";

constexpr auto kRoles = [] {
  using enum Role;
  return std::to_array<RoleInfo>({
      {none, Category::other},
      {sent_data, Category::traffic},
      {received_data, Category::traffic},
      {rdma_packets, Category::other},
      {received_frames, Category::other},
      {link_downs, Category::errors, kFlapped},
      {carrier_losses, Category::errors, kFlapped},
      {physical_errors, Category::errors, kDamaged},
      {link_recoveries, Category::errors, kFlapped},
      {uncorrectable_blocks, Category::errors, kDamaged},
      {corrected_errors, Category::other},
      {upstream_errors, Category::errors, "packets came that were damaged on an earlier cable"},
      {discards, Category::discards, kDropped},
      {congestion_discards, Category::discards, kDropped},
      {no_route_drops, Category::discards, kDropped},
      {partition_drops, Category::discards, "the port refused packets for their partition key"},
      {management_drops, Category::discards, kDropped},
      {adapter_discards, Category::discards, kDropped},
      {bad_checksums, Category::errors, "packets were damaged somewhere on the way"},
      {retransmissions, Category::errors, kRetransmitted},
      {routine_retransmissions, Category::errors, kRetransmitted},
      {duplicate_requests, Category::other, "requests came twice: an answer was lost or late"},
      {timeouts, Category::errors, kUnanswered},
      {retries_exceeded, Category::errors, kUnanswered},
      // Every job that ends flushes its queues, and mlx5 counts those requests among the failed ones too.
      {failed_requests, Category::other, kErrors},
      {flushed_requests, Category::other},
      {remote_errors, Category::errors, "a request was rejected as invalid"},
      {path_events, Category::errors, "the peer did not answer in time, or the way to it is impaired"},
      {no_receive_buffer, Category::discards, "a receiver had no buffer ready"},
      {other_errors, Category::errors, kErrors},
      {wait_ticks, Category::congestion,
       "the port waited for credit: the receiver or the path is slower than the sender"},
      // A ranking adds a category's counters up, and the frames already stand for the pauses.
      {paused_time, Category::other, kPaused},
      {pausing_time, Category::other, kPaused},
      {pause_frames, Category::congestion, kPaused},
      {pause_storm_warnings, Category::errors, kPaused},
      {pause_storm_errors, Category::errors, kPaused},
      {cnps, Category::congestion, kMarked},
      {ecn_marks, Category::congestion, kMarked},
      {socket_overflows, Category::discards,
       "the receiving socket was full: the sender outran the receiving processor"},
      {send_queue_overflows, Category::discards, "the sending host's queue was full"},
      {closed_ports, Category::discards, "datagrams came for a port that was closed"},
      {lost_fragments, Category::errors, "fragments were lost, and with each its whole datagram"},
      {fragmented_datagrams, Category::other,
       "datagrams are larger than the MTU, and were cut into fragments"},
  });
}();

static_assert(std::ranges::is_sorted(kRoles, {}, &RoleInfo::role) &&
                  kRoles.size() == static_cast<std::size_t>(Role::fragmented_datagrams) + 1,
              "each role has its row, in the order of the enum");

}  // namespace

Category category_of(Role role) { return kRoles.at(static_cast<std::size_t>(role)).category; }

std::string_view explanation_of(Role role) { return kRoles.at(static_cast<std::size_t>(role)).explanation; }

}  // namespace fabscope::model
