#include "collect/mgmt/sa/administrator.h"

#include "base/text/units.h"
#include "wire/opa/pa_records.h"

namespace fabscope::mgmt {
namespace {

/// When the manager does not answer it, the Fabric Executive replies with one of the manager's own statuses.
std::string_view executive_meaning(wire::Recipient recipient, std::uint16_t status) {
  constexpr std::uint16_t kSaUnavailable = 0x0100;
  constexpr std::uint16_t kPaUnavailable = 0x0a00;
  if (recipient == wire::Recipient::omni_path_pa)
    return status == kPaUnavailable
               ? "the Fabric Executive is up, but the performance manager has hung or is not running"
               : "";
  return status == kSaUnavailable ? "the Fabric Executive is up, but the fabric manager has hung, is not "
                                    "running or is out of resources"
                                  : "";
}

/// The SA drops any other request from a limited member, without a reply.
bool is_open_to_limited_members(const wire::RecordType& type) {
  constexpr std::uint16_t kPortInfo = 0x12;
  // Class, node, service, path, multicast member, multipath, virtual fabric and subscription records.
  constexpr auto kOpen = std::to_array<std::uint16_t>({0x01, 0x11, 0x31, 0x35, 0x38, 0x3a, 0x89, 0xf3});
  return std::ranges::count(kOpen, type.attribute) > 0 ||
         (type.attribute == kPortInfo && type.recipient == wire::Recipient::infiniband_sa);
}

Reply reply_from(const wire::RecordType& type, const Answer& answer, std::uint64_t strays, bool in_band) {
  Reply reply{.status = answer.status, .arrived = !answer.mad.empty()};
  const auto failed = [&](const std::string& why) {
    reply.failure = {fmt::format("asking the {} for {}: {}",
                                 type.recipient == wire::Recipient::omni_path_pa ? "PA" : "SA",
                                 type.layout->title, why)};
    return std::move(reply);
  };
  if (answer.outcome == Answer::Outcome::timed_out && answer.detail.empty() && strays > 0)
    return failed(answer.failure() + "; what came was late, or for another request");
  if (answer.outcome == Answer::Outcome::timed_out && answer.detail.empty() && !in_band)
    return failed(answer.failure() + "; the Fabric Executive, or the manager behind it, is busy or has hung");
  if (!answer) {
    std::string_view meaning = in_band ? "" : executive_meaning(type.recipient, answer.status);
    if (meaning.empty()) meaning = wire::status_meaning(type.recipient, answer.status);
    return failed(meaning.empty() ? answer.failure()
                                  : fmt::format("{} (status {:#06x})", meaning, answer.status));
  }

  Result<wire::RecordTable> table = wire::RecordTable::of(type, answer.mad);
  if (!table) return failed(table.error().message);
  reply.records = std::move(*table);
  if (reply.records.is_cut_short())
    return failed("the table was cut short after " + counted(reply.records.size(), "record"));
  return reply;
}

}  // namespace

void Administrator::submit(const wire::Request& request, std::function<void(Reply)> then) const {
  const wire::RecordType& type = request.type();
  if (membership_ == Membership::limited && !is_open_to_limited_members(type)) {
    return then(
        {.failure = Error{fmt::format(
             "this is not a management port, so the SA will not give it {}; use --fe", type.layout->title)},
         .is_forbidden = true});
  }
  Query query{.to = destination_,
              .mad = request.mad(),
              .timeout = only_try_,
              .despite_interrupt = &type == &wire::opa::kRelease};
  if (only_try_) query.retries = 0;
  query.then = [this, &type, then = std::move(then),
                strays = engine_->counts().strays](const Answer& answer) {
    then(reply_from(type, answer, engine_->counts().strays - strays, static_cast<bool>(destination_.lid)));
  };
  engine_->submit(std::move(query));
}

Reply Administrator::ask(const wire::Request& request) const {
  Reply result;
  submit(request, [&](Reply reply) { result = std::move(reply); });
  // The reply carries the engine's failure too.
  std::ignore = engine_->run();
  return result;
}

Result<wire::RecordTable> Administrator::table(const wire::Request& request) const {
  Reply reply = ask(request);
  if (reply.failure) return fail(*reply.failure);
  return std::move(reply.records);
}

void Administrator::ask_each(std::size_t count, const std::function<wire::Request(std::size_t)>& request,
                             const std::function<bool(std::size_t, Reply)>& then) const {
  std::size_t next = 0;
  // Each reply makes room for one more request, so that a failure leaves only a window's worth to time out.
  const std::function<void()> ask_next = [&] {
    if (next == count) return;
    const std::size_t index = next++;
    submit(request(index), [&, index](Reply reply) {
      if (!then(index, std::move(reply))) next = count;
      ask_next();
    });
  };
  const Limits& limits = engine_->limits();
  for (unsigned slot = 0; slot < std::min(limits.window, limits.node_window); ++slot) ask_next();
  std::ignore = engine_->run();
}

}  // namespace fabscope::mgmt
