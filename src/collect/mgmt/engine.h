// Keeps many management queries in flight, within limits that are safe on a production fabric.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "collect/mgmt/transport.h"

namespace fabscope::mgmt {

/// Just over the 2.1 s that real switches give as their RespTimeValue. A longer first try is not shortened.
inline constexpr Duration kLongestRetry = 2200ms;

struct Limits {
  /// Subnet management packets in flight. They have no flow control; OpenSM also keeps to 4.
  unsigned smp_window = 4;
  /// Other queries in flight, in all and to one LID.
  unsigned window = 128;
  unsigned node_window = 2;
  unsigned retries = 3;
  /// For the first try. The kernel drops a reply that comes after its try has ended, so each further one
  /// waits twice as long, up to `kLongestRetry`.
  Duration timeout = 200ms;
};

struct Answer {
  enum class Outcome : std::uint8_t {
    answered,
    refused,    ///< the reply's `status` is not zero
    timed_out,  ///< no fitting reply to any try
    abandoned,  ///< the user interrupted, or the transport broke
  };

  explicit operator bool() const { return outcome == Outcome::answered; }
  /// Why it is not an answer: "no reply in 4 tries", "refused with status 0x000c (...)".
  [[nodiscard]] std::string failure() const;

  Outcome outcome = Outcome::abandoned;
  /// At least the common header, if there was a reply. Valid only during the callback.
  Bytes mad;
  std::uint16_t status = 0;
  unsigned tries = 0;
  /// What was wrong with a reply that did not fit the query, or with the transport.
  std::string detail;
};

struct Query {
  Destination to;
  /// The engine fills in the transaction id.
  std::vector<std::uint8_t> mad;
  /// Called exactly once, from `run`. It may submit more.
  std::function<void(const Answer&)> then;
  /// In place of the limits' own. This time-out does not grow from try to try.
  std::optional<Duration> timeout;
  std::optional<unsigned> retries;
  /// Sent even after Ctrl-C, as a query that gives something back must be.
  bool despite_interrupt = false;
};

/// A MAD of `size` bytes with the common header filled in.
std::vector<std::uint8_t> make_mad(std::uint8_t base_version, std::uint8_t mad_class,
                                   std::uint8_t class_version, std::uint8_t method, std::uint16_t attribute,
                                   std::uint32_t modifier, std::size_t size);

class Engine {
 public:
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t timeouts = 0;
    std::uint64_t strays = 0;  ///< replies that were late, repeated, or not what was asked for
  };

  Engine(Transport& transport, Limits limits);

  /// Queries start in the order in which they were submitted, as far as the windows allow.
  void submit(Query query);
  /// Returns once every query has been answered or has failed, with nothing left in flight.
  /// Fails if the transport broke.
  Result<> run();

  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] Duration uptime() const { return transport_.uptime(); }
  [[nodiscard]] const Counts& counts() const { return counts_; }

 private:
  struct Job {
    Query query;
    unsigned tries = 0;
    unsigned timeouts = 0;
    Duration deadline{};
    std::string mismatch;
  };

  /// Queries that share a window, which halves when they time out and widens again as they are answered.
  struct SendQueue {
    explicit SendQueue(unsigned limit) : max_window(limit), window(limit) {}

    unsigned max_window;
    unsigned window;
    unsigned in_flight = 0;
    unsigned answers_since_change = 0;
    std::optional<Duration> narrowed_at;
    std::deque<Job> waiting;
  };

  struct Peer {
    unsigned in_flight = 0;
    std::deque<Job> held;
  };

  void fill(SendQueue& queue);
  void send(Job job);
  [[nodiscard]] Duration timeout_of(const Job& job) const;
  void wait_for_one();
  void take(const Arrival& arrival);
  void expire(Duration now);
  /// Takes a job out of flight.
  Job land(std::uint32_t transaction);
  void retry(Job job, const Answer& failure);
  void time_out(std::uint32_t transaction);
  void abandon(const Job& job) const;
  SendQueue& queue_of(const Job& job);

  Transport& transport_;
  Limits limits_;
  Counts counts_;
  SendQueue subnet_;
  SendQueue general_;
  std::unordered_map<std::uint32_t, Peer> peers_;     ///< by LID, while they have queries
  std::unordered_map<std::uint32_t, Job> in_flight_;  ///< by transaction
  std::uint32_t next_transaction_ = 1;
  Duration next_deadline_ = Duration::max();  ///< no job's is earlier
  std::optional<Error> broken_;
};

}  // namespace fabscope::mgmt
