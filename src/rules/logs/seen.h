// A log's entry as the rules use it, and what their symptoms have in common.
#pragma once

#include "base/text/text.h"
#include "rules/context.h"

namespace fabscope::rules::logs {

using model::Sign;

struct Seen {
  const model::LogEntry* operator->() const { return entry; }

  const model::Log* log = nullptr;
  const model::LogEntry* entry = nullptr;
  /// The entry's own, or that of its rank, task, process or file. Empty if nothing says.
  std::string host;
  /// The one of its lines to quote, if that is not the first.
  std::optional<model::LogMoment> shown;
};
using SeenList = std::vector<const Seen*>;

SeenList with_sign(std::span<const Seen> all, std::initializer_list<Sign> signs);
/// Sorted, and without the unknown ones.
std::vector<std::string> hosts_of(const SeenList& seen);

/// By their times where both have one in the same zone, and else by their lines. False if nothing tells.
bool is_earlier(const Seen& one, const Seen& other);
/// Whether it came within the range, or has no time.
bool is_within(const Seen& seen, const model::TimeRange& range);
/// Null if there is none.
const Seen* earliest(const SeenList& seen);

/// The id is the kind's name and then `subject`. Its evidence is the first of `proof`, and then one line for
/// each other host.
Symptom log_symptom(Kind kind, Fault fault, Severity severity, Certainty certainty,
                    const std::string& subject, const SeenList& proof);
/// Adds up to `most` lines, of as many different hosts as there are.
void add_quotes(Symptom& symptom, const SeenList& proof, std::size_t most);

/// For an id: the one host, or a fingerprint of several. "unknown-host" if there is none.
std::string subject_of(const std::vector<std::string>& hosts);
/// For a sentence: "gpu[01-04]", "27 hosts (gpu01, gpu03 and 25 more)", or `otherwise` if there is none.
std::string hosts_text(const std::vector<std::string>& hosts, std::string_view otherwise = "a host");

/// From "mlx5_0:1", "mlx5_0", "ib0" or nothing.
model::NamedPort port_of(const std::string& host, std::string_view device);

}  // namespace fabscope::rules::logs
