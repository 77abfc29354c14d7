// Transfers that went unanswered. Each is an accusation by its reporter of its peer, and most who accuse are
// victims. The suspect is the one whom all accusations share.
#include "rules/logs/link_history.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

constexpr std::int64_t kRetriesExceeded = 12;

/// Hosts go by their names, or else by their addresses.
struct Accusation {
  [[nodiscard]] bool involves(const std::string& host) const {
    return seen->host == host || peers.contains(host);
  }

  const Seen* seen = nullptr;
  /// One of them, where an old version does not say which.
  std::set<std::string> peers;
};

/// mpirun and srun name the first process to end, so a peer that had died would be the one.
bool has_launcher_as_witness(const Ending& ending, const std::vector<std::string>& reporters) {
  const Seen* first = earliest(ending.with({Sign::exited}));
  if (first == nullptr ||
      (first->entry->quote.find("process") == std::string::npos && !first->entry->quote.starts_with("srun")))
    return false;
  return first->host.empty() || std::ranges::binary_search(reporters, first->host);
}

class Accusations {
 public:
  Accusations(const Job& job, const Ending& ending, const SeenList& timeouts)
      : reporters(hosts_of(timeouts)), is_witnessed(has_launcher_as_witness(ending, reporters)) {
    std::set<std::pair<std::string, std::set<std::string>>> known;
    for (const Seen* seen : timeouts) {
      Accusation accusation{seen, job.peers_of(*seen)};
      if (!accusation.peers.empty() && known.emplace(seen->host, accusation.peers).second)
        all.push_back(std::move(accusation));
    }
    name_address_by_its_role();
    drop_late_ones();
    for (const Accusation& each : all) {
      for (const std::string& peer : each.peers) {
        if (peer == each.seen->host) continue;
        partners[peer].insert(each.seen->host);
        if (!each.seen->host.empty()) partners[each.seen->host].insert(peer);
      }
    }
  }

  [[nodiscard]] bool has_reported(const std::string& host) const {
    return std::ranges::binary_search(reporters, host);
  }

  /// Those that are in every accusation. Failing that, those for which every other accusation is of a victim
  /// that had already given up.
  [[nodiscard]] std::vector<std::string> suspects() const {
    constexpr std::size_t kMaxTried = 8;
    std::vector<std::string> busiest;
    for (const auto& [host, others] : partners) busiest.push_back(host);
    std::ranges::stable_sort(busiest, std::greater(),
                             [&](const std::string& host) { return partners.at(host).size(); });
    busiest.resize(std::min(busiest.size(), kMaxTried));
    std::vector<std::string> found;
    std::ranges::copy_if(busiest, std::back_inserter(found), [&](const std::string& host) {
      return std::ranges::all_of(all, [&](const Accusation& each) { return each.involves(host); });
    });
    if (!found.empty()) return found;
    std::erase_if(busiest, [&](const std::string& host) { return !explains_the_rest(host); });
    const auto own_count = [&](const std::string& host) {
      return std::ranges::count_if(all, [&](const Accusation& each) { return each.involves(host); });
    };
    std::ranges::stable_sort(busiest, std::greater(), own_count);
    if (busiest.size() > 1 && own_count(busiest[0]) == own_count(busiest[1])) return {};
    busiest.resize(std::min<std::size_t>(busiest.size(), 1));
    return busiest;
  }

  /// Hosts with several partners each, and none in common, that between them are in every accusation.
  [[nodiscard]] std::vector<std::string> separate_suspects() const {
    std::vector<std::string> found;
    for (const auto& [host, others] : partners) {
      const auto has_only_it = [&](const std::string& other) {
        return other.empty() || partners.at(other).size() == 1;
      };
      if (others.size() > 1 && std::ranges::all_of(others, has_only_it)) found.push_back(host);
    }
    const bool is_all = std::ranges::all_of(all, [&](const Accusation& each) {
      return std::ranges::binary_search(found, each.seen->host) ||
             (each.peers.size() == 1 && std::ranges::binary_search(found, *each.peers.begin()));
    });
    return is_all ? found : std::vector<std::string>();
  }

  /// Those that have a host of every accusation.
  [[nodiscard]] std::vector<model::NamedPort> common_switches(const model::Inventory& inventory) const {
    std::map<model::DeviceIndex, std::size_t> counts;
    for (const Accusation& each : all) {
      std::set<model::DeviceIndex> switches = switches_of(each.seen->host, inventory);
      for (const std::string& peer : each.peers) switches.merge(switches_of(peer, inventory));
      for (const model::DeviceIndex device : switches) ++counts[device];
    }
    std::vector<model::NamedPort> switches;
    for (const auto& [device, count] : counts) {
      if (count == all.size()) switches.push_back(inventory.named({device, 0}));
    }
    return switches;
  }

  /// Sorted.
  std::vector<std::string> reporters;
  /// The launcher would have seen a peer die.
  bool is_witnessed;
  std::vector<Accusation> all;
  std::map<std::string, std::set<std::string>> partners;
  /// An address that no source names, and the reporter that must have it.
  std::optional<std::pair<std::string, std::string>> guessed;

 private:
  /// A host that is cut off hears from none of its peers, while all the others miss just that one.
  void name_address_by_its_role() {
    std::map<std::string, std::set<std::string>> accused_by;
    for (const Accusation& each : all)
      accused_by[each.seen->host].insert(each.peers.begin(), each.peers.end());
    std::map<std::string, std::size_t> sole_accusers;
    for (const auto& [host, peers] : accused_by) sole_accusers[*peers.begin()] += peers.size() == 1 ? 1U : 0U;
    if (accused_by.size() < 3) return;
    const auto [address, accusers] =
        *std::ranges::max_element(sole_accusers, {}, [](const auto& peer) { return peer.second; });
    if (accusers + 1 != accused_by.size() || !Address::parse(address)) return;
    const std::set<std::string> of_victims{address};
    const auto [suspect, peers] =
        *std::ranges::find_if(accused_by, [&](const auto& host) { return host.second != of_victims; });
    // Its one peer might be a victim that has given up, unless the launcher would then have ended the job.
    if (suspect.empty() || peers.size() - peers.count(address) < (is_witnessed ? 1U : 2U)) return;
    guessed = {address, suspect};
    for (Accusation& each : all) {
      if (each.peers.erase(address) > 0) each.peers.insert(suspect);
    }
  }

  /// A process ends after its own time-out, and one whole time-out later its other peers accuse it.
  void drop_late_ones() {
    constexpr Duration kShortestUsualTimeout = 8s;
    std::map<std::string, const Accusation*> first_by;
    std::set<std::pair<std::string_view, std::string_view>> pairs;
    for (const Accusation& each : all) {
      first_by.try_emplace(each.seen->host, &each);
      for (const std::string& peer : each.peers) pairs.emplace(each.seen->host, peer);
    }
    std::vector<Accusation> kept;
    std::ranges::copy_if(all, std::back_inserter(kept), [&](const Accusation& each) {
      const auto own = each.peers.size() == 1 ? first_by.find(*each.peers.begin()) : first_by.end();
      if (own == first_by.end() || pairs.contains({own->first, each.seen->host})) return true;
      const std::optional<Time> gave_up = own->second->seen->entry->first.at;
      const std::optional<Time> accused = each.seen->entry->first.at;
      return !gave_up || !accused || elapsed(*gave_up, *accused) < kShortestUsualTimeout;
    });
    all = std::move(kept);
  }

  [[nodiscard]] bool explains_the_rest(const std::string& suspect) const {
    std::map<std::string_view, std::vector<const Accusation*>> by_peer;
    for (const Accusation& each : all) {
      for (const std::string& peer : each.peers) by_peer[peer].push_back(&each);
    }
    std::set<const Accusation*> explained;
    std::set<std::string_view> victims{suspect};
    for (std::vector<std::string_view> open{suspect}; !open.empty();) {
      const std::string_view host = open.back();
      open.pop_back();
      for (const Accusation* each : by_peer[host]) {
        explained.insert(each);
        if (victims.insert(each->seen->host).second) open.emplace_back(each->seen->host);
      }
    }
    // Where hosts accuse each other in a ring, any of them would do.
    return by_peer[suspect].size() >= 2 && std::ranges::all_of(all, [&](const Accusation& each) {
             return explained.contains(&each) || each.seen->host == suspect;
           });
  }
};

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
