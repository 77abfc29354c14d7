#include "capture/select/selector.h"

#include <algorithm>

#include "base/text/text.h"
#include "packets/view/summary.h"

namespace fabscope::capture {

using model::Trigger;
using packets::HeaderFinder;

Result<> Triggers::add(std::string_view text) {
  Triggers with_words = *this;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string word = lower_case(text.substr(start, end - start));
    start = end + 1;
    bool* flag = nullptr;
    if (word == "nak") flag = &with_words.nak;
    if (word == "rnr") flag = &with_words.rnr;
    if (word == "resend") flag = &with_words.retransmission;
    if (word == "signal") flag = &with_words.signal;
    if (flag == nullptr) {
      auto expression = packets::Filter::parse(text);
      if (!expression)
        return fail("expected nak, resend, rnr, signal or an expression: {}", expression.error().message);
      expressions.push_back(std::move(*expression));
      return {};
    }
    *flag = true;
  }
  *this = std::move(with_words);
  return {};
}

std::uint32_t Selection::bytes_needed() const {
  constexpr std::uint32_t kHeaders = HeaderFinder::kLongest;
  // An expression may ask for any field, the checksums at the very end included.
  if (filter || !triggers.expressions.empty()) return packets::kLargestRecord;
  if (headers_only) return kHeaders;
  if (triggers.watches_transport()) return std::max(snap_length, kHeaders);
  return all_traffic ? snap_length : std::max(snap_length, TrafficFilter::kBytesNeeded);
}

Selector::Selector(Selection selection)
    : selection_(std::move(selection)),
      has_expressions_(selection_.filter || !selection_.triggers.expressions.empty()),
      decodes_(has_expressions_ || selection_.triggers.watches_transport()),
      inspects_(decodes_ || selection_.headers_only),
      traffic_(selection_.all_traffic, selection_.headers_only),
      decoder_({.list_layers = has_expressions_}) {
  if (selection_.triggers.retransmission) retransmissions_.emplace();
}

Selector::Verdict Selector::inspect(const packets::Record& record) {
  const TrafficFilter::Choice choice = traffic_.choose(record);
  if (!choice.keep) return {.keep = false, .is_other_traffic = true};
  packets::Record seen = record;
  // Given the whole packet, the dissector would spend most of its time on the checksums.
  seen.data =
      has_expressions_ || choice.has_samples ? choice.data : up_to(choice.data, HeaderFinder::kLongest);
  Verdict verdict = decodes_ ? decode(seen) : Verdict();
  const bool cuts = selection_.headers_only && !choice.has_samples;
  verdict.data =
      up_to(cuts ? choice.data.first(headers_.length(record)) : choice.data, selection_.snap_length);
  return verdict;
}

/// An sFlow datagram is kept, or fires, if any of its samples would.
Selector::Verdict Selector::decode(const packets::Record& record) {
  Verdict verdict{.keep = false};
  for (const auto* decoded = &decoder_.decode(record); decoded != nullptr;
       decoded = decoder_.decode_next(record)) {
    if (selection_.filter && !selection_.filter->matches(*decoded)) continue;
    latest_ = decoded;
    verdict = {.trigger = trigger_in(*decoded)};
    if (verdict.trigger) break;
  }
  return verdict;
}

std::optional<Trigger> Selector::trigger_in(const packets::Decoded& decoded) {
  const Triggers& triggers = selection_.triggers;
  const packets::Packet& packet = decoded.packet;
  const auto matches = [&](const packets::Filter& expression) { return expression.matches(decoded); };
  symptom_ = {.is_decisive = std::ranges::any_of(triggers.expressions, matches)};
  if (packet.has_transport()) {
    symptom_.packet = &packet;
    // First, since it must see every packet.
    if (const auto retransmission = retransmissions_ ? retransmissions_->observe(packet) : std::nullopt) {
      symptom_.retransmission = *retransmission;
      return Trigger::resend;
    }
    const auto aeth = packets::aeth_of(packet);
    const wire::Syndrome syndrome{aeth ? aeth->get<"syndrome">() : std::uint8_t{0}};
    if (triggers.nak && syndrome.answer() == wire::Answer::nak) {
      symptom_.is_decisive |= syndrome.detail() != wire::kNakSequenceError;
      return Trigger::nak;
    }
    if (triggers.nak && decoded.ucx_ud && decoded.ucx_ud->kind == wire::UcxKind::nack) return Trigger::nak;
    if (triggers.rnr && syndrome.answer() == wire::Answer::rnr_nak) return Trigger::rnr;
  }
  return symptom_.is_decisive ? std::optional(Trigger::expression) : std::nullopt;
}

std::string Selector::describe_trigger() const {
  TextBuffer line;
  latest_->packet.src.append_to(line);
  latest_->packet.dst.append_to(line << " > ");
  packets::append_description(line << ' ', *latest_);
  return std::string(line.view());
}

}  // namespace fabscope::capture
