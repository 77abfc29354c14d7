#include "importers/recognise.h"

#include <algorithm>

#include "base/packing.h"
#include "base/text/text.h"
#include "importers/fabric/formats.h"
#include "importers/table.h"
#include "input/lines.h"
#include "packets/file/reader.h"

namespace fabscope::importers {
namespace {

constexpr std::size_t kUsualPrefix = 1 << 16;
/// `ibnetdiscover --show` prints a line for each cable before its result, and a launcher's own lines may come
/// before a mesh's results. A directory may hold many large logs, so less is read of a found file.
constexpr std::size_t kLongestNamedPrefix = 32 << 20;
constexpr std::size_t kLongestFoundPrefix = 1 << 20;
constexpr std::size_t kMaxPrefixLines = 500'000;

struct PrefixLines {
  explicit PrefixLines(std::string_view text) {
    Lines reader(text);
    for (auto line = reader.next(); line && lines.size() < kMaxPrefixLines; line = reader.next())
      lines.emplace_back(*line);
    error = reader.error();
  }

  /// A script or a manual may quote any format.
  [[nodiscard]] bool is_script_or_document() const {
    return !lines.empty() &&
           (lines.front().starts_with("#!") || lines.front().starts_with('<') ||
            std::ranges::any_of(lines, [](const std::string& line) { return line.starts_with("```"); }));
  }

  std::vector<std::string> lines;
  std::optional<Error> error;
};

/// A live capture may send its header and then nothing for long, so this waits only for what it needs.
const Importer* importer_by_magic_number(input::Stream& stream) {
  stream.fill(packets::Container::kProbeSize);
  while (stream.text().size() < kPackingProbeSize && !is_binary(stream.text()) &&
         stream.fill(stream.text().size() + 1)) {
  }
  return importer_for(Prefix{stream.text()});
}

std::string why_not_fabric_text(input::Stream& stream) {
  const std::string_view start = stream.text().substr(0, kLongestNamedPrefix);
  const PrefixLines text(start);
  if (text.error) return text.error->message;
  if (const auto failure = stream.failure()) return failure->message;
  if (trimmed(start).empty()) return "the file is empty";
  return fmt::format(
      "it {}, and is not a snapshot, a cabling plan with a header such as 'node A,port A,node B,port B', or "
      "another format that fabscope reads, nor a log with a message that it knows; the manual's input.md "
      "lists them{}",
      start.find('\0') == std::string_view::npos ? "looks like text" : "holds binary data",
      hint_at_plan_header(text.lines));
}

}  // namespace

const Importer* importer_for(const Prefix& prefix) {
  const Importer* best = nullptr;
  std::size_t best_line = 0;
  for (const Importer* importer : kImporters) {
    const Match match = importer->sniff != nullptr ? importer->sniff(prefix) : std::nullopt;
    if (!match || (best != nullptr && *match >= best_line)) continue;
    best = importer;
    best_line = *match;
    if (best_line == kByMagicNumber) break;
  }
  return best;
}

const Importer* importer_for(input::Member& member) {
  input::Stream& stream = member.stream;
  const bool is_named = member.origin.is_named;
  if (const Importer* importer = is_named ? importer_by_magic_number(stream) : nullptr) return importer;
  for (const std::size_t size : {kUsualPrefix, kLongestFoundPrefix, kLongestNamedPrefix}) {
    const bool is_all = !stream.fill(size);
    const std::string_view bytes = stream.text().substr(0, size);
    const bool may_be_text = is_named || !is_binary(bytes);
    const PrefixLines text(may_be_text ? bytes : std::string_view());
    const bool has_lines = may_be_text && (is_named || !text.is_script_or_document());
    const bool is_last =
        is_all || size == (is_named ? kLongestNamedPrefix : kLongestFoundPrefix) || !has_lines;
    const Importer* importer =
        importer_for({bytes, std::span(text.lines).first(has_lines ? text.lines.size() : 0), is_named,
                      is_last, member.origin.name});
    if (importer != nullptr || is_last) return importer;
  }
  return nullptr;
}

std::string why_unknown(input::Stream stream, const Request& request) {
  constexpr std::size_t kShortestText = 4;
  const std::string_view start = stream.text();
  const bool is_utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  const bool is_text = is_utf16 || (start.size() >= kShortestText && !is_binary(start));
  if (request.wants(Kind::topology) && (is_text || !request.wants(Kind::capture)))
    return why_not_fabric_text(stream);
  if (!request.wants(Kind::capture))
    return stream.failure().value_or(Error{"is not a fabscope store"}).message;
  const Result<packets::Reader> reader = packets::Reader::open(std::move(stream), "");
  return reader ? "not a capture (pcap, pcapng or ERF): it looks like text" : reader.error().message;
}

}  // namespace fabscope::importers
