#include "collect/mgmt/engine.h"

#include "base/os/interrupt.h"
#include "base/text/units.h"
#include "wire/mad.h"

namespace fabscope::mgmt {
namespace {

using Header = wire::View<wire::kMad>;
using Outcome = Answer::Outcome;

constexpr std::uint8_t kResponseBit = 0x80;
constexpr std::uint16_t kBusy = 0x0001;
constexpr std::uint16_t kDirectionBit = 0x8000;
constexpr std::uint32_t kPermissiveLid = 0xffff;
/// The kernel keeps its own timer and says when it gives up. Ours is for transports that do not.
constexpr Duration kGrace = 50ms;

bool is_subnet_class(std::uint8_t mad_class) {
  return mad_class == wire::mad_class::kSubnet || mad_class == wire::mad_class::kDirectedSubnet;
}

/// Empty if `reply` answers `query`.
std::string mismatch_of(const Query& query, Header reply, Lid from) {
  const Header request = *Header::of(query.mad);
  if (reply.get<"mgmtclass">() != request.get<"mgmtclass">() || (reply.get<"method">() & kResponseBit) == 0)
    return fmt::format("a reply had class {:#04x}, method {:#04x}", reply.get<"mgmtclass">(),
                       reply.get<"method">());
  if (reply.get<"attributeid">() != request.get<"attributeid">())
    return fmt::format("a reply was about attribute {:#06x}", reply.get<"attributeid">());
  if (is_subnet_class(request.get<"mgmtclass">()) &&
      reply.get<"attributemodifier">() != request.get<"attributemodifier">())
    return fmt::format("a reply had modifier {:#x}", reply.get<"attributemodifier">());
  if (from && query.to.lid && query.to.lid.value != kPermissiveLid && from != query.to.lid)
    return fmt::format("a reply came from LID {}", from.value);
  return {};
}

}  // namespace

std::string Answer::failure() const {
  static constexpr auto kReasons = std::to_array<wire::Code>({
      {0x01, "busy"},
      {0x02, "redirected"},
      {0x04, "unknown class or version"},
      {0x08, "unknown method"},
      {0x0c, "unknown attribute"},
      {0x1c, "bad value"},
  });
  if (outcome == Outcome::abandoned) return detail;
  if (outcome == Outcome::timed_out)
    return fmt::format("no reply in {}{}{}", counted(tries, "attempt"), detail.empty() ? "" : "; ", detail);
  const std::string_view reason = wire::name_of(kReasons, status);
  return fmt::format("refused with status {:#06x}{}", status,
                     reason.empty() ? "" : fmt::format(" ({})", reason));
}

std::vector<std::uint8_t> make_mad(std::uint8_t base_version, std::uint8_t mad_class,
                                   std::uint8_t class_version, std::uint8_t method, std::uint16_t attribute,
                                   std::uint32_t modifier, std::size_t size) {
  std::vector<std::uint8_t> mad(std::max(size, wire::kMad.size));
  wire::put<wire::kMad, "baseversion">(mad, base_version);
  wire::put<wire::kMad, "mgmtclass">(mad, mad_class);
  wire::put<wire::kMad, "classversion">(mad, class_version);
  wire::put<wire::kMad, "method">(mad, method);
  wire::put<wire::kMad, "attributeid">(mad, attribute);
  wire::put<wire::kMad, "attributemodifier">(mad, modifier);
  return mad;
}

Engine::Engine(Transport& transport, Limits limits)
    : transport_(transport), limits_(limits), subnet_(limits.smp_window), general_(limits.window) {}

void Engine::submit(Query query) {
  Job job{std::move(query)};
  queue_of(job).waiting.push_back(std::move(job));
}

Result<> Engine::run() {
  while (!in_flight_.empty() || !subnet_.waiting.empty() || !general_.waiting.empty()) {
    fill(subnet_);
    fill(general_);
    if (!in_flight_.empty()) wait_for_one();
  }
  if (broken_) return fail(*broken_);
  return {};
}

Engine::SendQueue& Engine::queue_of(const Job& job) {
  return is_subnet_class(Header::of(job.query.mad)->get<"mgmtclass">()) ? subnet_ : general_;
}

void Engine::fill(SendQueue& queue) {
  while (!queue.waiting.empty() && queue.in_flight < queue.window) {
    Job job = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    if (&queue == &general_) {
      Peer& peer = peers_[job.query.to.lid.value];
      if (peer.in_flight >= limits_.node_window) {
        peer.held.push_back(std::move(job));
        continue;
      }
      ++peer.in_flight;
    }
    ++queue.in_flight;
    send(std::move(job));
  }
}

Duration Engine::timeout_of(const Job& job) const {
  if (job.query.timeout) return *job.query.timeout;
  Duration timeout = limits_.timeout;
  for (unsigned doubled = 0; doubled < job.timeouts && timeout < kLongestRetry; ++doubled)
    timeout = std::min(2 * timeout, kLongestRetry);
  return timeout;
}

void Engine::send(Job job) {
  // Each try has an id of its own, so that a late reply is never taken for the answer to a later one.
  // The upper half of the id is the kernel's.
  const std::uint32_t transaction = next_transaction_++;
  const Duration timeout = timeout_of(job);
  wire::put<wire::kMad, "transactionid">(job.query.mad, transaction);
  job.deadline = transport_.uptime() + timeout + kGrace;
  next_deadline_ = std::min(next_deadline_, job.deadline);
  ++job.tries;

  const Query& query = in_flight_.emplace(transaction, std::move(job)).first->second.query;
  if (!broken_ && (!interrupted() || query.despite_interrupt)) {
    const Result<> sent = transport_.send(query.to, query.mad, timeout);
    if (sent) {
      ++counts_.sent;
      return;
    }
    broken_ = sent.error();
  }
  abandon(land(transaction));
}

void Engine::wait_for_one() {
  const Duration now = transport_.uptime();
  const Result<Arrival> arrival = transport_.receive(std::max(next_deadline_ - now, Duration::zero()));
  if (!arrival) {
    broken_ = arrival.error();
    while (!in_flight_.empty()) abandon(land(in_flight_.begin()->first));
    return;
  }
  const std::uint64_t strays = counts_.strays;
  if (arrival->kind != Arrival::Kind::nothing) take(*arrival);
  // Replies that queued up while we were not running are read before anything is called late.
  if (now >= next_deadline_ && (arrival->kind == Arrival::Kind::nothing || counts_.strays > strays))
    expire(now);
}

void Engine::take(const Arrival& arrival) {
  const auto header = Header::of(arrival.mad);
  const auto found =
      header ? in_flight_.find(static_cast<std::uint32_t>(header->get<"transactionid">())) : in_flight_.end();
  if (found == in_flight_.end()) {
    ++counts_.strays;
    return;
  }
  if (arrival.kind == Arrival::Kind::gave_up) return time_out(found->first);
  if (std::string mismatch = mismatch_of(found->second.query, *header, arrival.from); !mismatch.empty()) {
    found->second.mismatch = std::move(mismatch);
    ++counts_.strays;
    return;
  }

  Job job = land(found->first);
  SendQueue& queue = queue_of(job);
  if (queue.window < queue.max_window && ++queue.answers_since_change >= queue.window) {
    ++queue.window;
    queue.answers_since_change = 0;
  }
  std::uint16_t status = header->get<"status">();
  if (header->get<"mgmtclass">() == wire::mad_class::kDirectedSubnet) status &= kDirectionBit - 1;
  const Answer answer{status == 0 ? Outcome::answered : Outcome::refused, arrival.mad, status, job.tries};
  if (status == kBusy) return retry(std::move(job), answer);
  job.query.then(answer);
}

void Engine::expire(Duration now) {
  std::vector<std::uint32_t> late;
  next_deadline_ = Duration::max();
  for (const auto& [transaction, job] : in_flight_) {
    if (job.deadline <= now) late.push_back(transaction);
    if (job.deadline > now) next_deadline_ = std::min(next_deadline_, job.deadline);
  }
  std::ranges::sort(late);
  for (const std::uint32_t transaction : late) time_out(transaction);
}

void Engine::time_out(std::uint32_t transaction) {
  ++counts_.timeouts;
  Job job = land(transaction);
  ++job.timeouts;
  // Time-outs that come together narrow the window once, and dead nodes cannot close it altogether.
  SendQueue& queue = queue_of(job);
  const Duration now = transport_.uptime();
  if (!queue.narrowed_at || now - *queue.narrowed_at >= limits_.timeout) {
    queue.window = std::max({queue.window / 2, queue.max_window / 8, std::min(queue.max_window, 2U)});
    queue.answers_since_change = 0;
    queue.narrowed_at = now;
  }
  const Answer timed_out{.outcome = Outcome::timed_out, .tries = job.tries, .detail = job.mismatch};
  retry(std::move(job), timed_out);
}

void Engine::retry(Job job, const Answer& failure) {
  if (job.tries > job.query.retries.value_or(limits_.retries)) return job.query.then(failure);
  queue_of(job).waiting.push_front(std::move(job));
}

void Engine::abandon(const Job& job) const {
  job.query.then({.outcome = Outcome::abandoned, .detail = broken_ ? broken_->message : "interrupted"});
}

Engine::Job Engine::land(std::uint32_t transaction) {
  Job job = std::move(in_flight_.extract(transaction).mapped());
  if (in_flight_.empty()) next_deadline_ = Duration::max();
  SendQueue& queue = queue_of(job);
  --queue.in_flight;
  if (&queue == &subnet_) return job;

  Peer& peer = peers_[job.query.to.lid.value];
  --peer.in_flight;
  if (!peer.held.empty()) {
    queue.waiting.push_front(std::move(peer.held.front()));
    peer.held.pop_front();
  } else if (peer.in_flight == 0) {
    peers_.erase(job.query.to.lid.value);
  }
  return job;
}

}  // namespace fabscope::mgmt
