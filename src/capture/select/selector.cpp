#include "capture/select/selector.h"

#include "base/text.h"
#include "packets/view/summary.h"

namespace fabscope::capture {

using evidence::Trigger;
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
    if (word == "resend") flag = &with_words.resend;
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
  return triggers.watches_transport() ? std::max(snap_length, kHeaders) : snap_length;
}

Selector::Selector(Selection selection)
    : selection_(std::move(selection)),
      has_expressions_(selection_.filter || !selection_.triggers.expressions.empty()),
      decodes_(has_expressions_ || selection_.triggers.watches_transport()),
      inspects_(decodes_ || selection_.headers_only),
      decoder_({.list_layers = has_expressions_}) {
  if (selection_.triggers.resend) resends_.emplace();
}

Selector::Verdict Selector::inspect(const packets::Record& record) {
  Verdict verdict;
  if (decodes_) {
    // Given the whole packet, the dissector would spend most of its time on the checksums.
    packets::Record seen = record;
    if (!has_expressions_) seen.data = up_to(record.data, HeaderFinder::kLongest);
    latest_ = &decoder_.decode(seen);
    if (selection_.filter && !selection_.filter->matches(*latest_)) return {.keep = false};
    verdict.trigger = trigger_in(*latest_);
  }
  const std::size_t length = selection_.headers_only ? headers_.length(record) : record.data.size();
  verdict.length = std::min(selection_.snap_length, static_cast<std::uint32_t>(length));
  return verdict;
}

std::optional<Trigger> Selector::trigger_in(const packets::Decoded& decoded) {
  const Triggers& triggers = selection_.triggers;
  if (const packets::Packet& packet = decoded.packet; packet.has_transport()) {
    // First, since it must see every packet.
    if (resends_ && resends_->is_resend(packet)) return Trigger::resend;
    const auto aeth = packets::aeth_of(packet);
    const wire::Answer answer = aeth ? wire::Syndrome{aeth->get<"syndrome">()}.answer() : wire::Answer::ack;
    const bool is_ucx_nack = decoded.ucx_ud && decoded.ucx_ud->kind == wire::UcxKind::nack;
    if (triggers.nak && (answer == wire::Answer::nak || is_ucx_nack)) return Trigger::nak;
    if (triggers.rnr && answer == wire::Answer::rnr_nak) return Trigger::rnr;
  }
  for (const packets::Filter& expression : triggers.expressions) {
    if (expression.matches(decoded)) return Trigger::expression;
  }
  return std::nullopt;
}

std::string Selector::describe_trigger() const {
  TextBuffer line;
  latest_->packet.src.append_to(line);
  latest_->packet.dst.append_to(line << " > ");
  packets::append_description(line << ' ', *latest_);
  return std::string(line.view());
}

}  // namespace fabscope::capture
