// What each host's kernel says of its adapters, links and GPUs.
#include "base/text/host_list.h"
#include "base/text/text.h"
#include "model/host_memory.h"
#include "rules/logs/link_history.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

/// "41:00" from "0000:41:00.1", "41:00.1" or "0x41:0x00.1". A card's ports are functions of one device. Any
/// other domain is kept, since some servers have each card at the same place in a domain of its own.
std::string card_at(std::string pci) {
  for (std::size_t at = pci.find("0x"); at != std::string::npos; at = pci.find("0x")) pci.erase(at, 2);
  pci = model::pci_slot(pci);
  return pci.starts_with("0000:") ? pci.substr(pci.find(':') + 1) : pci;
}

/// Containers and guests take virtual functions and give them back all day. Those come after the card's
/// ports.
bool is_virtual(const Seen& seen) {
  const std::string_view pci = seen->pci;
  return pci.size() > 4 && pci[pci.size() - 2] == '.' && !pci.ends_with(":00.0") && !pci.ends_with(":00.1");
}

/// Longer than any of a boot's or a shutdown's own steps.
constexpr Duration kTimeToStart = 5min;

class KernelLog {
 public:
  /// `views` are what other sources show of its host.
  KernelLog(std::vector<Seen> entries, std::span<const model::Host* const> views, const Context& context,
            Symptoms& symptoms)
      : entries_(std::move(entries)),
        host_(entries_.front().host),
        range_(context.evidence.asked),
        symptoms_(symptoms) {
    for (const Seen& seen : entries_) {
      const bool is_of_adapter = seen->sign == Sign::driver_start || seen->quote.starts_with("mlx") ||
                                 (seen->sign >= Sign::carrier_lost && seen->sign <= Sign::adapter_recovered);
      if (is_of_adapter && !seen->pci.empty()) cards_.insert(card_at(seen->pci));
      if (seen->sign == Sign::boot || seen->sign == Sign::shutdown ||
          (seen->sign == Sign::driver_start && !is_virtual(seen)))
        add_link_events(starts_, seen, seen->sign == Sign::shutdown);
    }
    for (const model::Host* host : views) {
      for (const model::HostAdapter& adapter : host->adapters) {
        cards_.insert(card_at(adapter.pci_address));
        const model::PciFunction* card = host->pci.find(adapter.pci_address);
        if (card == nullptr) continue;
        for (const model::PciFunction* bridge : host->pci.bridges_above(*card))
          cards_below_[bridge->address].insert(model::pci_slot(card->address));
      }
      if (host->is_collected && entries_.front().log->last_line.at <= host->at) snapshot_ = host;
    }
  }

  void examine() {
    find_failed_cards();
    find_link_faults();
    find_remarks();
    find_stalls();
    find_program_faults();
  }

 private:
  /// Those that came within the time asked about.
  [[nodiscard]] SeenList with(std::initializer_list<Sign> signs) const {
    SeenList found = with_sign(entries_, signs);
    std::erase_if(found, [&](const Seen* seen) { return !is_within(*seen, range_); });
    return found;
  }

  [[nodiscard]] std::string subject(std::string_view part) const {
    return fmt::format("{}/{}", host_.empty() ? "unknown-host" : host_, part);
  }
  [[nodiscard]] std::string of_host() const { return host_.empty() ? "" : " of " + host_; }

  Symptom& add(Symptom symptom) {
    if (!host_.empty()) symptom.hosts = {host_};
    return symptoms_.emplace_back(std::move(symptom));
  }

  /// The log goes on for more than that long without it.
  static bool has_passed(const Seen& seen, Duration quiet = 24h) {
    const model::LogMoment& end = seen.log->last_line;
    const model::LogMoment& last = seen->last();
    return (last.at && end.at && elapsed(*last.at, *end.at) > quiet) ||
           (last.uptime && end.uptime && *end.uptime - *last.uptime > quiet);
  }

  /// `pci` is a card, or one of its functions.
  [[nodiscard]] bool has_port_in_snapshot(const std::string& pci, const auto& is_wanted) const {
    return snapshot_ != nullptr &&
           std::ranges::any_of(snapshot_->adapters, [&](const model::HostAdapter& adapter) {
             return (adapter.pci_address == pci || card_at(adapter.pci_address) == pci) &&
                    std::ranges::any_of(adapter.ports, is_wanted);
           });
  }

  void find_failed_cards() {
    std::map<std::string, std::pair<std::string, SeenList>> by_card;
    const auto add_event = [&](const std::string& slot, const Seen* seen) {
      by_card.try_emplace(card_at(slot), slot, SeenList()).first->second.second.push_back(seen);
    };
    for (const Seen* seen : with_sign(entries_, {Sign::overheating, Sign::adapter_failed, Sign::bus_error})) {
      if (seen->entry->first.at > range_.until.value_or(Time::max())) continue;
      const std::string& pci = seen->entry->pci;
      if (seen->entry->sign != Sign::bus_error || cards_.contains(card_at(pci))) {
        add_event(model::pci_slot(pci), seen);
      } else if (const auto below = cards_below_.find(pci); below != cards_below_.end()) {
        for (const std::string& slot : below->second) add_event(slot, seen);
      }
    }
    for (const auto& [card, of_card] : by_card) report_card(card, of_card.first, of_card.second);
  }

  /// `slot` is the card's address as the log writes it.
  void report_card(const std::string& card, const std::string& slot, const SeenList& events) {
    const Seen* last =
        std::ranges::max(events, {}, [](const Seen* seen) { return seen->entry->last().line; });
    const auto failure =
        std::ranges::find_if(events, [](const Seen* seen) { return seen->entry->sign != Sign::overheating; });
    const bool is_hot =
        std::ranges::any_of(events, [](const Seen* seen) { return seen->entry->sign == Sign::overheating; });
    const bool has_failed = failure != events.end();
    const auto recovery = std::ranges::find_if(entries_, [&](const Seen& seen) {
      return (seen->sign == Sign::adapter_recovered || seen->sign == Sign::driver_start ||
              seen->sign == Sign::carrier_gained) &&
             card_at(seen->pci) == card && seen.log == last->log &&
             seen->last().line > last->entry->last().line;
    });
    const bool is_back = recovery != entries_.end();
    if (is_back && !is_within(*last, range_)) return;
    const bool is_over =
        (is_back || !has_failed || has_port_in_snapshot(card, &model::HostPort::is_active)) &&
        has_passed(*last);
    const Severity active = has_failed && !is_back ? Severity::critical : Severity::warning;
    Symptom& symptom = add(log_symptom(
        is_hot ? Kind::overheating : Kind::no_response, has_failed ? Fault::logged_link_down : Fault::other,
        is_over ? Severity::info : active, Certainty::confirmed, subject(slot), events));
    add_quotes(symptom, {last}, 1);
    symptom.summary =
        fmt::format("The adapter {}{} {}{}{}{}", slot, of_host(), is_hot ? "overheated" : "",
                    is_hot && has_failed ? " and " : "",
                    has_failed ? (last->entry->words.empty() ? *failure : last)->entry->words : "",
                    is_back && has_failed ? ", and came back" : "");
    symptom.action =
        is_hot ? "Check the host's fans and the airflow over the card, and then restart the host."
               : "Restart the host. If it happens again, reseat the card, update its firmware or replace it.";
    symptom.may_have_ended = is_back || (!has_failed && has_passed(*last, model::kHoldTime));
    if (!has_failed) return;
    symptom.also = {Fault::port_down};
    if (const std::optional<Time> start = (*failure)->entry->first.at)
      symptom.spells = {{*start, is_back ? recovery->entry->last().at.value_or(*start) : Time::max()}};
    if (is_back) return;
    failed_cards_.insert(card);
    add_quotes(symptom, with({Sign::send_stall, Sign::storage_timeout}), 2);
  }

  /// A driver reports a link as down when it starts, and setting an interface up may bounce it.
  void drop_events_of_starts(std::vector<LinkEvent>& events, bool is_of_driver) const {
    constexpr Duration kEarliestUse = 2min;
    const auto is_near = [&](const LinkEvent& event, const LinkEvent& start) {
      return event.moment.at && start.moment.at &&
             std::chrono::abs(*event.moment.at - *start.moment.at) < kTimeToStart;
    };
    sort_link_events(events);
    bool was_up = false;
    std::vector<LinkEvent> kept;
    for (auto event = events.begin(); event != events.end(); ++event) {
      const bool has_seen_start = std::ranges::any_of(starts_, [&](const LinkEvent& start) {
        return !start.is_down && start.seen->log == event->seen->log &&
               start.moment.line < event->moment.line;
      });
      const bool is_at_start =
          std::ranges::any_of(starts_, [&](const LinkEvent& start) { return is_near(*event, start); }) ||
          (event->moment.uptime.value_or(kEarliestUse) < kEarliestUse &&
           (is_of_driver || event + 1 != events.end()));
      const bool is_routine = is_at_start || (has_seen_start && !was_up);
      was_up = was_up || !event->is_down;
      if (!event->is_down || !is_routine) kept.push_back(*event);
    }
    events = std::move(kept);
  }

  void find_link_faults() {
    std::map<std::string, SeenList> by_interface;
    for (const Seen* seen : with_sign(entries_, {Sign::carrier_lost, Sign::carrier_gained})) {
      if (!is_virtual(*seen)) by_interface[seen->entry->device].push_back(seen);
    }
    // Only its rate, when it came up, tells a port of these drivers from a management port.
    std::erase_if(by_interface, [](const auto& interface) {
      return std::ranges::all_of(interface.second,
                                 [](const Seen* seen) { return seen->entry->code.has_value(); });
    });
    std::map<std::string, SeenList> module_errors;
    for (const Seen* seen : with({Sign::module_error})) module_errors[seen->entry->pci].push_back(seen);
    std::set<std::string> reported;
    for (auto& [device, lines] : by_interface) {
      // The driver and the network daemon may both tell of each event.
      if (std::ranges::any_of(lines, [](const Seen* seen) { return !seen->entry->pci.empty(); }))
        std::erase_if(lines, [](const Seen* seen) { return seen->entry->pci.empty(); });
      std::vector<LinkEvent> events;
      for (const Seen* seen : lines) add_link_events(events, *seen, seen->entry->sign == Sign::carrier_lost);
      drop_events_of_starts(events, !lines.front()->entry->pci.empty());
      LinkHistory history(std::move(events), range_);
      // A snapshot is a check of the present, so it holds a fault no longer than the host's own check does.
      history.is_over = history.is_over || (snapshot_ != nullptr && history.is_quiet);
      const std::string& pci = lines.front()->entry->pci;
      if (history.downs == 0 || failed_cards_.contains(card_at(pci)) ||
          (pci.empty() && !failed_cards_.empty()) || (!pci.empty() && !reported.insert(pci).second))
        continue;

      Symptom& symptom = add(link_symptom(history, port_of(host_, device)));
      // The snapshot says whether the port is down now, and whether it is in use.
      if (snapshot_ != nullptr && !history.is_flapping()) symptom.use = Use::evidence;
      const auto errors = module_errors.find(pci);
      if (errors == module_errors.end() || symptom.severity == Severity::info) continue;
      add_quotes(symptom, errors->second, 1);
      symptom.summary += ". Its module reports: " + errors->second.front()->entry->detail;
      module_errors.erase(errors);
    }
    for (const auto& [pci, errors] : module_errors) report_module(pci, errors);
  }

  void report_module(const std::string& pci, const SeenList& errors) {
    const bool is_mended = has_port_in_snapshot(pci, &model::HostPort::is_active) ||
                           std::ranges::any_of(entries_, [&](const Seen& seen) {
                             return seen->sign == Sign::carrier_gained && seen->pci == pci &&
                                    seen->last().line > errors.back()->entry->last().line;
                           });
    // If it ought to be up, the snapshot has a finding of its own.
    const bool is_spare = has_port_in_snapshot(pci, std::not_fn(model::shows_use));
    Symptom& symptom = add(log_symptom(Kind::module_alarm, Fault::weak_signal,
                                       is_mended || is_spare ? Severity::info : Severity::warning,
                                       Certainty::confirmed, subject(pci), errors));
    symptom.summary = fmt::format("The adapter {}{} refuses its cable or module: {}{}", pci, of_host(),
                                  errors.front()->entry->detail, is_mended ? ". Its link came up later" : "");
    symptom.action =
        "Replace the cable or module with one that the adapter supports, or cool it if it is too hot.";
  }

  void find_remarks() {
    std::map<std::pair<std::string, std::string_view>, SeenList> groups;
    for (const Seen* seen :
         with({Sign::adapter_remark, Sign::bus_remark, Sign::iommu_fault, Sign::registration_failed})) {
      const std::string card = card_at(seen->entry->pci);
      if (seen->entry->sign == Sign::adapter_remark || seen->entry->sign == Sign::registration_failed ||
          cards_.contains(card))
        groups[{card, seen->entry->words}].push_back(seen);
    }
    for (const auto& [key, lines] : groups) {
      const auto& [card, words] = key;
      const bool is_denied = lines.front()->entry->sign == Sign::iommu_fault;
      const bool is_full = lines.front()->entry->sign == Sign::registration_failed;
      const std::string topic = fmt::format("{}/{}", card.empty() ? "driver" : card,
                                            is_denied ? "iommu" : fingerprint({std::string(words)}));
      Symptom& symptom = add(log_symptom(
          Kind::host_config, Fault::other,
          (is_denied || is_full) && !has_passed(*lines.back()) ? Severity::warning : Severity::info,
          Certainty::likely, subject(topic), lines));
      symptom.summary = fmt::format("{}{} {}", card.empty() ? "The kernel" : "The adapter " + card, of_host(),
                                    is_denied ? "is denied access to memory by the IOMMU" : words);
      std::uint64_t count = 0;
      for (const Seen* seen : lines) count += seen->entry->count;
      if (count > 1) symptom.summary += fmt::format(" (logged {})", times(count));
      symptom.action =
          is_denied ? "Set the IOMMU to pass-through (iommu=pt), and turn ACS off where GPUDirect is used."
                    : "Nothing, unless jobs there are slow or fail. 'fabscope check --local' judges the host "
                      "as it is now.";
      if (is_full) symptom.action = "Find the program that registers memory and does not release it.";
      symptom.may_lie_elsewhere = is_full;
    }
  }

  /// One server that does not answer is the server's affair. A host that reaches none has a fault of its own.
  void find_stalls() {
    constexpr std::size_t kManyPeers = 3;
    constexpr std::uint64_t kManyStalls = 2;
    const SeenList lines = with({Sign::send_stall, Sign::storage_timeout});
    if (lines.empty() || !failed_cards_.empty()) return;
    std::optional<Time> latest;
    for (const Seen* seen : lines) latest = std::max(latest, seen->entry->last().at);
    std::set<std::string> peers;
    std::uint64_t stalls = 0;
    for (const Seen* seen : lines) {
      const bool is_together =
          elapsed(seen->entry->last().at.value_or(Time()), latest.value_or(Time())) < kTimeToStart;
      if (seen->entry->sign == Sign::storage_timeout && is_together) peers.insert(seen->entry->peer);
      if (seen->entry->sign == Sign::send_stall) stalls += seen->entry->count;
    }
    const bool is_own = (stalls >= kManyStalls || peers.size() >= kManyPeers) &&
                        !std::ranges::all_of(lines, [](const Seen* seen) { return has_passed(*seen); });
    Symptom& symptom = add(log_symptom(
        Kind::peer_silent, Fault::felt_silence, is_own ? Severity::warning : Severity::info,
        is_own ? Certainty::likely : Certainty::one_of, subject(stalls > 0 ? "sending" : "storage"), lines));
    symptom.may_lie_elsewhere = true;
    if (!is_own && stalls == 0) {
      symptom.hosts.clear();
      if (const auto server = Address::parse(*peers.begin()); server && peers.size() == 1)
        symptom.addresses = {*server};
    }
    symptom.summary =
        stalls > 0 ? fmt::format("An interface{} could not send for seconds, {}", of_host(), times(stalls))
                   : fmt::format("Lustre{} got no answer from {}", host_.empty() ? "" : " on " + host_,
                                 listed(std::vector(peers.begin(), peers.end())));
    symptom.action =
        is_own ? "Check this host's link with 'fabscope check --local', and the fabric for congestion or "
                 "broken routes."
               : "Nothing, if the peer was restarted then. Otherwise add its logs and the fabric's counters.";
  }

  void find_program_faults() {
    std::map<std::string, SeenList> by_id;
    for (const Seen* seen :
         with({Sign::xid, Sign::gpu_fault, Sign::host_memory, Sign::crash, Sign::node_failure})) {
      if (!may_be_of_job(*seen)) continue;
      if (const auto symptom = program_fault({seen})) by_id[symptom->id].push_back(seen);
    }
    for (const auto& [id, lines] : by_id) {
      if (auto symptom = program_fault(lines)) add(std::move(*symptom));
    }
  }

  std::vector<Seen> entries_;
  std::string host_;
  const model::TimeRange& range_;
  Symptoms& symptoms_;
  /// Those that are known to be network adapters, and those of them that are dead.
  std::set<std::string> cards_, failed_cards_;
  /// By the address of a PCIe bridge, whose link takes them all down.
  std::map<std::string, std::set<std::string>> cards_below_;
  std::vector<LinkEvent> starts_;
  /// Of its host, if there is one that is no older than the log.
  const model::Host* snapshot_ = nullptr;
};

}  // namespace

void find_kernel_faults(std::span<const Seen> entries, const Context& context, Symptoms& symptoms) {
  // Files that name no host may each be of another.
  std::map<std::pair<std::string, std::string_view>, std::vector<Seen>> by_host;
  for (const Seen& seen : entries) {
    if (seen->writer == model::LogWriter::kernel)
      by_host[{seen.host, seen.host.empty() ? std::string_view(seen.log->source) : ""}].push_back(seen);
  }
  const auto nameless =
      std::ranges::count_if(by_host, [](const auto& host) { return host.first.first.empty(); });
  std::map<std::string, std::vector<const model::Host*>> views;
  for (const model::Host& host : context.evidence.hosts) {
    if (host.name) views[plain_host_name(*host.name)].push_back(&host);
  }
  Symptoms found;
  for (auto& [key, own] : by_host) {
    const std::size_t before = found.size();
    KernelLog(std::move(own), views[plain_host_name(key.first)], context, found).examine();
    for (std::size_t index = before; index < found.size() && key.first.empty() && nameless > 1; ++index)
      found[index].id += '/' + fingerprint({std::string(key.second)});
  }
  join_kernels_faults(found, context);
  std::ranges::move(found, std::back_inserter(symptoms));
}

}  // namespace fabscope::rules::logs
