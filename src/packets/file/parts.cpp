#include "packets/file/parts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/os/interrupt.h"

namespace fabscope::packets {

Parts::Parts(std::span<const input::DeferredFile> files, std::vector<model::Problem> problems)
    : problems_(std::move(problems)) {
  std::set<std::uint16_t> link_types;
  for (const input::DeferredFile& file : files) {
    std::optional<Reader> reader = open(file);
    if (!reader) continue;

    const auto first = reader->peek();
    if (!first.empty()) link_types.insert(first.front().link_type);
    one_link_type_ = one_link_type_ && reader->container().has_one_link_type() && link_types.size() <= 1;
    // A part without packets is the newest, which the capture had only just begun.
    const Time start = first.empty() ? Time::max() : first.front().time;
    can_be_read_again_ = can_be_read_again_ && file.can_be_read_again;
    if (file.can_be_read_again && files.size() > 1) reader.reset();
    parts_.push_back({file, start, std::move(reader)});
  }
  std::ranges::stable_sort(parts_, {}, &Part::start);
}

std::optional<Reader> Parts::open(const input::DeferredFile& file) {
  Result<input::Stream> stream = file.open();
  Result<Reader> reader = stream ? Reader::open(std::move(*stream), file.name) : fail(stream.error());
  if (reader) return std::move(*reader);
  problems_.push_back({file.name, reader.error().message});
  return std::nullopt;
}

bool Parts::were_whole() const {
  return !was_cut_short_ && std::ranges::none_of(problems_, &model::Problem::loses_evidence);
}

void Parts::for_each(const std::function<bool(Reader&)>& read) {
  for (Part& part : parts_) {
    std::optional<Reader> reader = part.reader ? std::exchange(part.reader, std::nullopt) : open(part.file);
    const bool go_on = !reader || read(*reader);
    if (reader) std::ranges::move(reader->problems(), std::back_inserter(problems_));
    if (reader && reader->was_cut_short()) was_cut_short_ = true;
    if (interrupted()) problems_.push_back({part.file.name, "interrupted; the rest was not read"});
    if (!go_on || interrupted()) return;
  }
}

}  // namespace fabscope::packets
