// What `check` concludes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "model/evidence.h"
#include "model/kinds.h"
#include "model/naming.h"
#include "model/policy.h"

namespace fabscope::model {

/// Critical: work failed. Warning: work is slowed. Info: worth knowing, and never changes the status.
enum class Severity : std::uint8_t { info, warning, critical };

enum class Certainty : std::uint8_t { one_of, likely, confirmed };

/// The sort of evidence that gave a finding.
enum class Origin : std::uint8_t {
  fabric,
  fabric_store,
  host,
  host_store,
  mesh,
  capture,
  manager_log,
  kernel_log,
  job_log
};
constexpr bool is_of_log(Origin origin) { return origin >= Origin::manager_log; }

enum class Status : std::uint8_t { ok, warning, critical, unknown };

/// Named as JSON keys, with base units in the name.
using Values = std::vector<std::pair<std::string, std::variant<std::uint64_t, double, std::string>>>;

struct Observation {
  std::string source;
  std::string text;
  Values values;
  /// The flow that it is about, if any.
  const Flow* flow = nullptr;
};

/// What is wrong with a host or one of its ports, in words that fit any other with the same fault. Findings
/// that have the same are reported as one.
struct Trait {
  explicit operator bool() const { return !topic.empty(); }

  /// It ends their joint id: "rate". Empty for a finding that has no trait.
  std::string topic;
  /// "mlx5_3:1". Empty if it is about the host as a whole.
  std::string part;
  /// It names the part once, and stays true with several in its place: "the rate of mlx5_3:1 is 200 Gb/s".
  std::string text;
  /// As a report calls it.
  std::string host;
  /// The size of its host's group. Zero if it is in none.
  std::size_t similar_hosts = 0;
  /// Only a comparison with other hosts shows it.
  bool takes_comparison = false;
  /// The id of the finding that they all become. Empty if no other has the same.
  std::string joint_id;
};

struct Finding {
  std::string id;
  Kind kind = Kind::capture_gaps;
  Severity severity = Severity::info;
  Certainty certainty = Certainty::confirmed;
  std::string summary;
  std::string action;
  /// When it began. Nothing unless the evidence also shows a time before that, when all was well.
  std::optional<Time> since;
  /// The earliest time at which the evidence shows it. `diagnose` copies `since` here if a rule set only
  /// that.
  std::optional<Time> first_seen;
  /// When it ended. Nothing unless the evidence also shows a time after that, when all was well.
  std::optional<Time> until;
  std::vector<std::string> hosts;  ///< names; in a capture that gives none, addresses
  std::vector<Address> addresses;  ///< of the `hosts` of a capture, in the same order
  std::vector<const Flow*> flows;  ///< point into the Evidence that was diagnosed
  std::vector<Observation> evidence;
  std::vector<Cable> cables;
  /// Where the culprit is no cable. A whole switch is its port 0.
  std::vector<NamedPort> ports;
  /// Ordered pairs of hosts that are routed over `cables`, or were in the baseline.
  std::optional<std::uint64_t> host_pairs;
  /// Its hosts suffer from it, but the cause may be anywhere on their paths, so they are not drained for it.
  bool may_lie_elsewhere = false;
  /// A host or switch that is restarting looks just the same, so it may end by itself within minutes.
  bool may_be_restart = false;
  /// It rests on totals that may all be from before a repair, so no host is drained for it.
  bool may_have_ended = false;
  /// How bad it is among findings of its kind, where a rule can measure that. The heaviest comes first.
  double weight = 0;
  /// The id of a finding that may be its cause, and has it as evidence. It is reported only if that one is
  /// not.
  std::string possible_cause;
  Origin origin = Origin::capture;
  /// The jobs whose first cause it is, as indexes into the verdict's.
  std::vector<std::size_t> jobs;
  // The parts of the evidence that it rests on.
  std::set<const History*> stores;
  std::set<const Mesh*> meshes;
  /// The host whose own check found it, and the adapter if it is about one.
  const Host* host = nullptr;
  const HostAdapter* adapter = nullptr;
  Trait trait;
  /// What its ports must run at again.
  std::optional<std::uint64_t> expected_bits_per_second;
};

/// The ends of its cables, and its ports, as a store knows them.
std::vector<PortId> ports_blamed(const Finding& finding);

struct SkippedCheck {
  std::string check;
  std::string reason;
};

struct SilentNode {
  NamedPort port;  ///< with no name if nothing is known of it
  std::optional<NamedPort> via;
  UnansweredQuery::Subject subject = UnansweredQuery::Subject::neighbour;
  std::string reason;
};

/// Something that was asked about, and seen only in part.
struct PartialView {
  std::string source;
  std::string subject;  ///< "time" or "counters"
  double share_seen = 0;
  /// Of "time": the parts with no evidence, oldest first.
  std::vector<Gap> gaps;
};

struct Coverage {
  std::map<std::string, std::uint64_t> examined;
  std::vector<SilentNode> silent;
  std::vector<SkippedCheck> skipped;
  /// Why a run without findings still cannot be called healthy.
  std::vector<std::string> doubts;
  /// Flaws of the input that cost no evidence.
  std::vector<std::string> warnings;
  /// The figures behind some of `doubts` and `skipped`.
  std::vector<PartialView> partial;
  /// With similar hosts, or with a baseline.
  std::set<const Host*> compared_hosts;
};

enum class JobOutcome : std::uint8_t { unknown, finished, failed };
enum class Answer : std::uint8_t { unknown, no, yes };

/// One run of a job, by its logs.
struct JobVerdict {
  /// "job 1234", "the job of a.out", or "run 2 of a.out".
  [[nodiscard]] std::string name() const;

  /// Slurm's. Empty if it is not known.
  std::string id;
  std::vector<std::string> sources;
  /// From 1, where a file holds several.
  std::optional<std::uint64_t> run;
  /// All that its logs name.
  std::vector<std::string> hosts;
  JobOutcome outcome = JobOutcome::unknown;
  /// Whether the network ended or slowed it.
  Answer network = Answer::unknown;
  /// The id of its first cause.
  std::optional<std::string> finding;
  /// Where it failed and no finding says anything of the cause.
  struct OpenQuestion {
    std::string summary, evidence, action;
  };
  std::optional<OpenQuestion> open_question;
};

struct Verdict {
  Status status = Status::unknown;
  std::vector<Finding> findings;  ///< worst first
  std::vector<JobVerdict> jobs;
  Coverage coverage;
  /// Findings that the site knows of, which do not count.
  std::vector<std::pair<Finding, Acknowledgement>> ignored;
  /// A sentence for each finding that counts again, and for each entry of the policy that matches nothing.
  std::vector<std::string> policy_remarks;
};

// The spellings that JSON and text share.
std::string_view name_of(Severity severity);
std::string_view name_of(Certainty certainty);
std::string_view name_of(Origin origin);
std::optional<Origin> origin_named(std::string_view name);
std::string_view name_of(Status status);
std::string_view name_of(JobOutcome outcome);
std::string_view name_of(Answer answer);

}  // namespace fabscope::model
