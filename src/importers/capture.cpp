// Captures. They are only noted here, and read once their rotated parts are in order.
#include "importers/imported.h"
#include "importers/table.h"
#include "packets/file/reader.h"

namespace fabscope::importers {
namespace {

/// Bare ERF has no magic number, and one binary file in a hundred starts as it does.
bool has_further_erf_records(const packets::Container& erf, Bytes bytes) {
  constexpr int kEnough = 4;
  for (int count = 0; count < kEnough && !bytes.empty(); ++count) {
    if (bytes.size() < packets::Container::kProbeSize) return count > 1;
    const packets::Container::Probe record = erf.probe(bytes);
    if (!record.plausible) return false;
    if (record.size > bytes.size()) return count > 1;
    bytes = bytes.subspan(record.size);
  }
  return true;
}

Match sniff_capture(const Prefix& prefix) {
  const Bytes start = as_bytes(prefix.bytes);
  if (start.size() < packets::Container::kProbeSize) return std::nullopt;
  if (packets::recognise_pcap(start) || packets::recognise_pcapng(start)) return kByMagicNumber;
  const auto erf = is_binary(prefix.bytes) ? packets::recognise_erf(start) : nullptr;
  return erf && (prefix.is_named || has_further_erf_records(*erf, start)) ? Match(kByMagicNumber)
                                                                          : std::nullopt;
}

void read_capture(input::Member& member, Sink& sink) {
  Result<input::DeferredFile> file = member.defer();
  if (!file) return sink.problems.push_back({member.origin.name, file.error().message});
  sink.add([capture = std::move(*file)](Imported& imported) { imported.captures.push_back(capture); });
}

}  // namespace

const Importer kCapture{"a capture", Kind::capture, sniff_capture, read_capture};

}  // namespace fabscope::importers
