#include "packets/file/parts.h"

#include <filesystem>
#include <set>
#include <utility>

#include "base/os/interrupt.h"

namespace fabscope::packets {

Parts::Parts(const std::vector<std::string>& paths) {
  std::set<std::filesystem::path> seen;
  std::set<std::uint16_t> link_types;
  for (const std::string& path : paths) {
    std::error_code unresolved;
    const auto resolved = std::filesystem::canonical(path, unresolved);
    if (!seen.insert(unresolved ? std::filesystem::path(path) : resolved).second) {
      problems_.push_back({input_name(path), "given twice, and read once", false});
      continue;
    }
    bool can_reopen = false;
    std::optional<Reader> reader = open(path, can_reopen);
    if (!reader) continue;

    const auto first = reader->peek();
    if (!first.empty()) link_types.insert(first.front().link_type);
    one_link_type_ = one_link_type_ && reader->container().has_one_link_type() && link_types.size() <= 1;
    // A part without packets is the newest, which the capture had only just begun.
    const Time start = first.empty() ? Time::max() : first.front().time;
    can_be_read_again_ = can_be_read_again_ && can_reopen;
    if (can_reopen && paths.size() > 1) reader.reset();
    parts_.push_back({path, start, std::move(reader)});
  }
  std::ranges::stable_sort(parts_, {}, &Part::start);
}

std::optional<Reader> Parts::open(const std::string& path, bool& can_reopen) {
  const auto refuse = [&](std::string text) {
    problems_.push_back({input_name(path), std::move(text)});
    return std::nullopt;
  };
  auto file = File::open(path);
  if (!file) return refuse(file.error().message);
  if (file->is_terminal()) return refuse("it is a terminal; pipe a capture in, or name a file");
  can_reopen = path != "-" && file->is_regular();
  auto reader = Reader::open(file_source(std::move(*file)), input_name(path));
  if (!reader) return refuse(reader.error().message);
  return std::move(*reader);
}

bool Parts::were_whole() const {
  return !was_cut_short_ && std::ranges::none_of(problems_, &model::Problem::loses_evidence);
}

void Parts::for_each(const std::function<bool(Reader&)>& read) {
  for (Part& part : parts_) {
    bool can_reopen = false;
    std::optional<Reader> reader =
        part.reader ? std::exchange(part.reader, std::nullopt) : open(part.path, can_reopen);
    const bool go_on = !reader || read(*reader);
    if (reader) std::ranges::move(reader->problems(), std::back_inserter(problems_));
    if (reader && reader->was_cut_short()) was_cut_short_ = true;
    if (interrupted()) problems_.push_back({input_name(part.path), "interrupted; the rest was not read"});
    if (!go_on || interrupted()) return;
  }
}

}  // namespace fabscope::packets
