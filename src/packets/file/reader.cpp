#include "packets/file/reader.h"

#include <cctype>

#include "base/os/interrupt.h"
#include "base/packing.h"
#include "base/text/units.h"
#include "input/compression.h"

namespace fabscope::packets {
namespace {

/// For files that users may take for a capture.
std::string what_it_is_instead(Bytes start) {
  if (const auto packing = packing_of(as_text(start))) return refusal_of(*packing);
  const bool is_text = std::ranges::all_of(
      up_to(start, 256), [](std::uint8_t byte) { return byte >= ' ' || std::isspace(byte) != 0; });
  return is_text ? "it looks like text"
                 : "its first bytes match none of them; if Wireshark opens it, convert it with editcap";
}

}  // namespace

Result<Reader> Reader::open(std::unique_ptr<input::Source> source, std::string name) {
  return open(input::decompressed(std::move(source)), std::move(name));
}

Result<Reader> Reader::open(input::Stream input, std::string name) {
  if (!input.fill(Container::kProbeSize)) {
    if (const auto& error = input.error()) return fail(*error);
    if (interrupted()) return fail("interrupted before the first packet");
    if (input.was_cut()) return fail("the compressed data is cut short before the first packet");
    if (input.window().empty()) return fail("the file is empty");
    return fail("not a capture: it holds only {}", counted(input.window().size(), "byte"));
  }
  for (const auto recognise : {recognise_pcap, recognise_pcapng, recognise_erf}) {
    if (auto container = recognise(input.window()))
      return Reader(std::move(input), std::move(container), std::move(name));
  }
  return fail("not a capture (pcap, pcapng or ERF): {}", what_it_is_instead(input.window()));
}

std::span<const Record> Reader::peek() {
  if (!peeked_) read_records();
  peeked_ = true;
  return records_;
}

std::span<const Record> Reader::next() {
  const auto records = peek();
  peeked_ = false;
  return records;
}

void Reader::read_records() {
  records_.clear();
  while (!ended_) {
    const Container::Progress progress = container_->parse(input_.window(), records_);
    input_.consume(progress.consumed);
    packets_ += records_.size();
    // Reading on would move the bytes that the records borrow. Damage is met again on the next call.
    if (!records_.empty()) return;
    if (!progress.damage.empty()) {
      skip_damage(progress.damage);
    } else if (!input_.fill(progress.needed)) {
      note_end();
    }
  }
}

void Reader::skip_damage(const std::string& damage) {
  if (damaged_places_++ == 0) {
    first_damage_ = fmt::format("at byte {}, after packet {}: {}", input_.offset(), packets_, damage);
  }
  for (std::size_t skipped = 0; skipped < kLongestDamage; ++skipped) {
    input_.consume(1);
    ++skipped_bytes_;
    if (!input_.fill(Container::kProbeSize)) {
      skipped_bytes_ += input_.window().size();
      input_.consume(input_.window().size());
      note_end();
      return;
    }
    if (at_record()) return;
  }
  ended_ = true;
  ending_ = {name_, fmt::format("no record within {} MiB of the damage; the rest was not read",
                                kLongestDamage >> 20)};
}

/// One plausible header can be chance, so another must follow it, or else the end of the stream.
bool Reader::at_record() {
  const Container::Probe probe = container_->probe(input_.window());
  if (!probe.plausible) return false;
  if (!input_.fill(probe.size + Container::kProbeSize)) return input_.window().size() == probe.size;
  return container_->probe(input_.window().subspan(probe.size)).plausible;
}

void Reader::note_end() {
  ended_ = true;
  if (const auto& error = input_.error()) {
    ending_ = {name_, fmt::format("{}, after packet {}", error->message, packets_)};
    return;
  }
  if (interrupted() || (input_.window().empty() && !input_.was_cut())) return;

  // A length that damage has made too long also runs into the end, but whole records lie behind it.
  const std::uint64_t offset = input_.offset();
  const std::size_t left = input_.window().size();
  while (input_.window().size() > Container::kProbeSize) {
    input_.consume(1);
    if (!at_record()) continue;
    if (damaged_places_++ == 0) {
      first_damage_ = fmt::format("at byte {}, after packet {}: a record runs past the end of the file",
                                  offset, packets_);
    }
    skipped_bytes_ += input_.offset() - offset;
    ended_ = false;
    return;
  }
  ending_ = {name_,
             fmt::format("the file is cut short after packet {}{}; every whole packet was read", packets_,
                         left > 0 ? fmt::format(", {} into the next record", counted(left, "byte")) : ""),
             false};
}

std::vector<model::Problem> Reader::problems() const {
  std::vector<model::Problem> problems;
  if (damaged_places_ > 0) {
    problems.push_back(
        {name_, fmt::format("damaged {}; skipped {} in {}", first_damage_, counted(skipped_bytes_, "byte"),
                            counted(damaged_places_, "place"))});
  }
  if (ending_) problems.push_back(*ending_);
  return problems;
}

}  // namespace fabscope::packets
