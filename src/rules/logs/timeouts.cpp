// Transfers that went unanswered, worded by what their accusations have in common.
#include "rules/logs/accusations.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

constexpr std::int64_t kRetriesExceeded = 12;

/// "LID 388" for "lid:388".
std::string spoken(const std::string& peer) {
  return peer.starts_with("lid:") ? "LID " + peer.substr(4) : peer;
}

class TimeoutWording {
 public:
  TimeoutWording(const Job& job, const Accusations& accusations, const SeenList& timeouts)
      : job_(job), accusations_(accusations), timeouts_(timeouts) {}

  [[nodiscard]] Symptom of_one(const std::string& suspect) const {
    const bool is_alive = accusations_.has_reported(suspect);
    std::vector<std::string> others(accusations_.partners.at(suspect).begin(),
                                    accusations_.partners.at(suspect).end());
    std::erase(others, "");
    const std::string partners =
        std::ranges::any_of(others, [](const auto& other) { return Address::parse(other).has_value(); })
            ? counted(others.size(), "peer")
            : hosts_text(others, "the job");
    // If its own output is here, that would show a process's death.
    Symptom symptom = blank(suspect, is_alive || job_.heard_hosts.contains(suspect), Certainty::likely);
    blame(symptom, suspect);
    if (is_alive) {
      const std::string adapter = adapter_of(suspect);
      if (!adapter.empty()) symptom.ports = {port_of(suspect, adapter)};
      const auto& guessed = accusations_.guessed;
      symptom.summary =
          guessed
              ? fmt::format(
                    "{}{} lost touch with the fabric: it got no answer from its peers, and all the other "
                    "hosts that complain got none from {}, which must be its own",
                    suspect, adapter.empty() ? "" : ' ' + adapter, spoken(guessed->first))
              : fmt::format(
                    "{}{} lost touch with {}. It is the one host in every time-out, and it was alive, since "
                    "it reports them too",
                    suspect, adapter.empty() ? "" : ' ' + adapter, partners);
      symptom.action = fmt::format(
          "Check the cable and the adapter of {0}: run 'fabscope check --local' and read dmesg there.",
          suspect);
      return symptom;
    }
    symptom.may_be_restart = true;
    symptom.summary =
        fmt::format("{} stopped answering {}{}", spoken(suspect), partners,
                    symptom.severity == Severity::info ? ". Its process, its host or its link may have failed"
                                                       : ", and the log shows no fault of its processes");
    symptom.action = symptom.hosts.empty()
                         ? how_to_name(suspect)
                         : fmt::format(
                               "Add the job's output and the kernel's log from {}. They show whether its "
                               "link went down, or a process or the host died.",
                               suspect);
    return symptom;
  }

  [[nodiscard]] Symptom of_pair(const std::string& reporter, const std::string& peer) const {
    const bool is_mutual = accusations_.has_reported(peer);
    Symptom symptom =
        blank(std::min(reporter, peer) + '+' + std::max(reporter, peer),
              is_mutual || accusations_.is_witnessed || job_.heard_hosts.contains(peer), Certainty::one_of);
    // The reporter is a suspect only as one of the two.
    if (symptom.severity != Severity::info && !Address::parse(peer)) blame(symptom, reporter);
    if (symptom.severity != Severity::info || Address::parse(peer)) blame(symptom, peer);
    const std::string adapter = adapter_of(reporter);
    const std::string through = adapter.empty() ? "" : " through " + adapter;
    symptom.summary =
        is_mutual ? fmt::format(
                        "{} and {} got no answer from each other{}. Both were alive, so the path between "
                        "them failed",
                        reporter, peer, through)
                  : fmt::format("{} got no answer from {}{}. The fault may be at either end or between them",
                                reporter, spoken(peer), through);
    symptom.action =
        symptom.severity == Severity::info
            ? fmt::format(
                  "Add the job's output and the kernel's log from {}, which show whether its process was "
                  "alive. {}",
                  spoken(peer), Address::parse(peer) ? how_to_name(peer) : kAddFabric)
            : fmt::format(
                  "{} If it happens at every start, compare the two hosts' GID index, MTU and routes.",
                  kAddFabric);
    return symptom;
  }

  [[nodiscard]] Symptom of_several(const std::vector<std::string>& suspects) const {
    const bool is_network = std::ranges::all_of(
        suspects, [&](const std::string& host) { return job_.heard_hosts.contains(host); });
    Symptom symptom = blank(subject_of(suspects), is_network, Certainty::likely);
    std::vector<std::string> names;
    for (const std::string& suspect : suspects) {
      blame(symptom, suspect);
      names.push_back(spoken(suspect));
    }
    symptom.may_lie_elsewhere = true;
    symptom.summary = fmt::format(
        "{} each lost touch with several peers. Hosts that fail together may share a switch or its power",
        listed(names));
    symptom.action = kAddFabric;
    return symptom;
  }

  [[nodiscard]] Symptom of_switches(std::vector<model::NamedPort> switches) const {
    std::vector<std::string> names;
    names.reserve(switches.size());
    for (const model::NamedPort& each : switches) names.push_back(each.name);
    Symptom symptom =
        blank(subject_of(names), true, names.size() == 1 ? Certainty::likely : Certainty::one_of);
    symptom.ports = std::move(switches);
    symptom.summary = fmt::format(
        "Every transfer that timed out passed {}, and no one host is in all of them", listed(names));
    symptom.action = fmt::format("Check the uplinks and the log of {}. {}",
                                 names.size() == 1 ? "that switch" : "those switches", kAddFabric);
    return symptom;
  }

  [[nodiscard]] Symptom of_many() const {
    const std::vector<std::string>& reporters = accusations_.reporters;
    std::set<std::string> peers;
    for (const Accusation& each : accusations_.all)
      std::ranges::transform(each.peers, std::inserter(peers, peers.end()), spoken);
    // One dead process leaves one peer that all miss. With no peers named, only its own complaint rules it
    // out.
    const bool is_network =
        accusations_.is_witnessed ||
        (reporters.size() > 1 &&
         (!accusations_.all.empty() || (job_.has_all_ranks() && reporters.size() == job_.hosts.size())));
    Symptom symptom = blank("paths/" + subject_of(reporters), is_network, Certainty::one_of);
    symptom.summary =
        accusations_.all.empty()
            ? fmt::format("{} got no answer from a peer that the log does not name",
                          hosts_text(reporters, "A process"))
            : fmt::format("{} got no answer from {}. No one host is known to be in all those transfers",
                          hosts_text(reporters, "A process"),
                          listed(std::vector(peers.begin(), peers.end())));
    symptom.action = fmt::format(
        "{}{} If it happens at every start, check the GID index, the MTU and the routes.",
        is_network ? ""
                   : "Add the other hosts' output, with NCCL_DEBUG=INFO for NCCL, and their kernels' logs. ",
        kAddFabric);
    return symptom;
  }

 private:
  static constexpr const char* kAddFabric =
      "Add the fabric's counters (a store of 'fabscope record', or ibdiagnet's files) and OpenSM's log to "
      "find the cable.";

  static std::string how_to_name(const std::string& address) {
    return address.starts_with("lid:")
               ? fmt::format(
                     "Add a topology, from 'fabscope topo --save' or ibnetdiscover, to learn whose {} is.",
                     spoken(address))
               : fmt::format("Give '--hosts /etc/hosts' to learn whose {} is, and add that host's logs.",
                             address);
  }

  [[nodiscard]] Symptom blank(const std::string& subject, bool is_network, Certainty certainty) const {
    SeenList proof;
    for (const Accusation& each : accusations_.all) proof.push_back(each.seen);
    // A suspect's own complaint says most.
    std::ranges::stable_partition(proof, [&](const Seen* seen) { return seen->host == subject; });
    Symptom symptom =
        log_symptom(Kind::peer_silent, Fault::job_timeout, is_network ? Severity::critical : Severity::info,
                    is_network ? certainty : Certainty::one_of, subject, proof.empty() ? timeouts_ : proof);
    symptom.may_lie_elsewhere = certainty == Certainty::one_of;
    return symptom;
  }

  static void blame(Symptom& symptom, const std::string& host) {
    if (const auto address = Address::parse(host)) {
      symptom.addresses.push_back(*address);
    } else {
      symptom.hosts.push_back(host);
    }
  }

  /// Empty unless all its time-outs were on one.
  [[nodiscard]] std::string adapter_of(const std::string& host) const {
    std::set<std::string> adapters;
    for (const Seen* seen : timeouts_) {
      if (seen->host == host && seen->entry->sign == Sign::completion)
        adapters.insert(job_.adapter_of(*seen));
    }
    adapters.erase("");
    return adapters.size() == 1 ? *adapters.begin() : "";
  }

  const Job& job_;
  const Accusations& accusations_;
  const SeenList& timeouts_;
};

JobTimeout::End end_named(const std::string& name, std::string adapter) {
  const std::optional<Address> address = Address::parse(name);
  return {address ? "" : name, std::move(adapter), address};
}

std::vector<std::array<JobTimeout::End, 2>> transfers_of(const Job& job, const Accusations& accusations,
                                                         const SeenList& timeouts) {
  std::vector<std::array<JobTimeout::End, 2>> transfers;
  for (const Accusation& each : accusations.all) {
    JobTimeout::End peer = each.peers.size() == 1 ? end_named(*each.peers.begin(), "") : JobTimeout::End();
    // Unlike the address of NCCL's bootstrap, a LID says which of the peer's ports is meant.
    if (each.seen->entry->peer.starts_with("lid:")) peer.address = Address::parse(each.seen->entry->peer);
    transfers.push_back({end_named(each.seen->host, job.adapter_of(*each.seen)), std::move(peer)});
  }
  std::set<std::string_view> reporters;
  for (const Seen* seen : timeouts) {
    if (accusations.all.empty() && reporters.insert(seen->host).second)
      transfers.push_back({end_named(seen->host, job.adapter_of(*seen)), {}});
  }
  return transfers;
}

}  // namespace

bool is_timeout(const Seen& seen) {
  return seen->sign == Sign::unreachable ||
         (seen->sign == Sign::completion && seen->code == kRetriesExceeded);
}

std::optional<JobTimeout> find_timeouts(const Job& job, const Ending& ending, const Context& context) {
  SeenList timeouts = ending.errors;
  std::erase_if(timeouts, [](const Seen* seen) { return !is_timeout(*seen); });
  if (timeouts.empty()) return std::nullopt;
  const Accusations accusations(job, ending, timeouts);
  const TimeoutWording wording(job, accusations, timeouts);
  std::vector<std::string> suspects = accusations.suspects();
  std::ranges::stable_partition(suspects,
                                [&](const std::string& host) { return accusations.has_reported(host); });
  JobTimeout timeout{.transfers = transfers_of(job, accusations, timeouts)};
  if (suspects.size() == 2 && accusations.has_reported(suspects.front())) {
    timeout.symptom = wording.of_pair(suspects.front(), suspects.back());
  } else if (suspects.size() == 1 &&
             (accusations.partners.at(suspects.front()).size() > 1 || accusations.reporters.empty()) &&
             (accusations.all.size() > 1 || accusations.all.front().peers.size() == 1)) {
    timeout.symptom = wording.of_one(suspects.front());
  } else if (auto switches = accusations.common_switches(context.inventory);
             !switches.empty() && accusations.reporters.size() > 1) {
    timeout.symptom = wording.of_switches(std::move(switches));
  } else if (const std::vector<std::string> several = accusations.separate_suspects(); several.size() > 1) {
    timeout.symptom = wording.of_several(several);
  } else {
    timeout.symptom = wording.of_many();
  }
  return timeout;
}

}  // namespace fabscope::rules::logs
