// What a job's start-up lines show: sockets in place of RDMA, adapters that are missing, GPUDirect off.
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

Symptom setup_fault(std::string_view topic, Severity severity, const SeenList& proof, std::string summary,
                    std::string_view action) {
  Symptom symptom = log_symptom(Kind::host_config, Fault::other, severity, Certainty::likely,
                                fmt::format("{}/{}", subject_of(hosts_of(proof)), topic), proof);
  if (severity != Severity::info) symptom.hosts = hosts_of(proof);
  symptom.may_lie_elsewhere = true;
  symptom.summary = std::move(summary);
  symptom.action = action;
  return symptom;
}

constexpr std::string_view kCheckHost =
    "Run 'fabscope check --local' there, as the job's user and in its container.";

/// Nothing if the logs do not say.
std::optional<bool> spans_hosts(const Job& job) {
  if (job.hosts.size() > 1) return true;
  if (job.has_all_ranks()) return false;
  return job.with({Sign::channel}).empty() ? std::nullopt : std::optional(true);
}

bool is_over_sockets(const Seen& seen) { return seen->detail == "Socket"; }

std::optional<Symptom> find_sockets(const Job& job) {
  SeenList on_sockets = job.with({Sign::channel, Sign::network});
  SeenList on_rdma = on_sockets;
  std::erase_if(on_sockets, [](const Seen* seen) { return !is_over_sockets(*seen); });
  std::erase_if(on_rdma, [](const Seen* seen) { return is_over_sockets(*seen); });
  // A program may give one communicator sockets on purpose.
  const std::vector<std::string> with_rdma = hosts_of(on_rdma);
  std::erase_if(on_sockets,
                [&](const Seen* seen) { return std::ranges::binary_search(with_rdma, seen->host); });
  if (on_sockets.empty() || !spans_hosts(job).value_or(false)) return std::nullopt;

  const bool is_chosen = std::ranges::any_of(job.with({Sign::sockets_chosen}),
                                             [](const Seen* seen) { return seen->entry->code != 0; });
  const bool has_ipoib = std::ranges::any_of(job.with({Sign::address}), [](const Seen* seen) {
    return seen->entry->device.starts_with("ib") || contains(seen->entry->quote, "]ib");
  });
  const SeenList unopened = job.with({Sign::adapter_missing});
  const bool has_adapters = has_ipoib || !unopened.empty() || !with_rdma.empty();
  const std::string hosts = hosts_text(hosts_of(on_sockets));
  if (is_chosen || !has_adapters)
    return setup_fault(
        "sockets", Severity::info, on_sockets,
        fmt::format("NCCL uses TCP sockets on {}, {}", hosts,
                    is_chosen ? "as the job's settings ask" : "where it finds no RDMA adapter"),
        "Nothing, unless these hosts have RDMA adapters that the job should use.");
  Symptom symptom = setup_fault(
      "sockets", Severity::warning, on_sockets,
      fmt::format("NCCL fell back to TCP sockets on {}, which is several times slower than RDMA{}", hosts,
                  with_rdma.empty() ? "" : ", while the job's other hosts use RDMA"),
      "Check that the job's container has /dev/infiniband and libibverbs with its providers, and run "
      "'fabscope check --local' there.");
  add_quotes(symptom, unopened.empty() ? job.with({Sign::no_device}) : unopened, 2);
  if (!with_rdma.empty()) symptom.also = {Fault::missing_rail};
  return symptom;
}

/// UCX goes on without an adapter that it was told to use, and NCCL without one that it cannot open.
std::optional<Symptom> find_unusable_adapters(const Job& job, const Ending& ending) {
  const SeenList missing = job.with({Sign::adapter_missing});
  if (missing.empty()) return std::nullopt;
  const Seen& first = *missing.front();
  const std::vector<std::string> hosts = hosts_of(missing);
  const bool is_everywhere = hosts.size() == job.hosts.size();
  // A wrong name in the job's settings shows on every host, and beside adapters that do work.
  const bool has_other_adapters = contains(first->detail, "(ib)") || !job.with({Sign::adapters}).empty();
  const bool is_harmless = spans_hosts(job) == false ||
                           (is_everywhere && hosts.size() > 1 && has_other_adapters) ||
                           (is_everywhere && hosts.size() <= 1 &&
                            (ending.outcome == model::JobOutcome::finished || first->words == "cannot open"));
  const bool is_fatal = !ending.with({Sign::adapter_missing}).empty();
  Symptom symptom =
      setup_fault("adapter", is_harmless && !is_fatal ? Severity::info : Severity::warning, missing,
                  fmt::format("On {}, the job {} {}", hosts_text(hosts), first->words,
                              first->device.empty() ? "its RDMA adapter" : "the adapter " + first->device),
                  kCheckHost);
  if (symptom.severity == Severity::info) return symptom;
  if (contains(first->detail, "(tcp)") && !has_other_adapters) symptom.summary += ", and has only TCP there";
  if (hosts.size() == 1 && !first->device.empty()) symptom.ports = {port_of(hosts.front(), first->device)};
  symptom.fault = Fault::missing_rail;
  return symptom;
}

/// A host that lists fewer adapters than most.
std::optional<Symptom> find_short_lists(const Job& job) {
  std::map<std::string, std::pair<std::size_t, const Seen*>> longest;
  for (const Seen* seen : job.with({Sign::adapters})) {
    auto& [count, line] = longest[seen->host];
    if (const std::size_t own = adapters_in(seen->entry->detail).size(); own > count)
      std::tie(count, line) = std::pair(own, seen);
  }
  std::map<std::size_t, SeenList> by_count;
  for (const auto& [host, list] : longest) {
    if (list.second != nullptr) by_count[list.first].push_back(list.second);
  }
  if (by_count.size() < 2) return std::nullopt;
  const auto usual = std::ranges::max_element(
      by_count, {}, [](const auto& group) { return std::pair(group.second.size(), group.first); });
  SeenList fewer;
  for (auto group = by_count.begin(); group != usual; ++group)
    fewer.insert(fewer.end(), group->second.begin(), group->second.end());
  if (fewer.empty()) return std::nullopt;
  std::vector<std::string> lacking = adapters_in(usual->second.front()->entry->detail);
  const std::vector<std::string> own = adapters_in(fewer.front()->entry->detail);
  std::erase_if(lacking, [&](const std::string& name) { return std::ranges::count(own, name) > 0; });
  const bool is_subset = fewer.size() == 1 && lacking.size() + own.size() == usual->first;
  Symptom symptom = setup_fault("adapter", Severity::warning, fewer,
                                fmt::format("NCCL finds {} on {}, and {} on the job's other hosts{}",
                                            counted(own.size(), "adapter"), hosts_text(hosts_of(fewer)),
                                            usual->first, is_subset ? "; it lacks " + listed(lacking) : ""),
                                "A port that is down is not listed. Run 'fabscope check --local' there.");
  add_quotes(symptom, usual->second, 1);
  if (is_subset && lacking.size() == 1) symptom.ports = {port_of(fewer.front()->host, lacking.front())};
  symptom.fault = Fault::missing_rail;
  return symptom;
}

/// Healthy hosts have channels with and without it, so only a host with none counts.
std::optional<Symptom> find_gpudirect_off(const Job& job) {
  SeenList without = job.with({Sign::channel});
  std::erase_if(without, [](const Seen* seen) { return is_over_sockets(*seen); });
  std::set<std::string_view> hosts_with;
  std::set<std::string_view> directions_with;
  for (const Seen* seen : without) {
    if (!seen->entry->code) continue;
    hosts_with.insert(seen->host);
    directions_with.insert(seen->entry->group);
  }
  // NCCL often sends through the host's memory while it receives straight into the GPU.
  std::erase_if(without, [&](const Seen* seen) {
    return hosts_with.contains(seen->host) ||
           (!hosts_with.empty() && !directions_with.contains(seen->entry->group));
  });
  if (without.empty() || spans_hosts(job) == false) return std::nullopt;
  return setup_fault(
      "gpudirect", hosts_with.empty() ? Severity::info : Severity::warning, without,
      hosts_with.empty()
          ? "No channel of the job uses GPUDirect RDMA, so its traffic is copied through the hosts' memory"
          : fmt::format(
                "GPUDirect RDMA is off on {} and on for the job's other hosts, which wait for its copies",
                hosts_text(hosts_of(without))),
      "Load nvidia-peermem there or use a driver with dma-buf, and check NCCL_NET_GDR_LEVEL.");
}

}  // namespace

std::vector<Symptom> find_setup_faults(const Job& job, const Ending& ending) {
  std::vector<Symptom> symptoms;
  // Each of these shows as the next ones too.
  for (std::optional<Symptom> each :
       {find_sockets(job), find_short_lists(job), find_unusable_adapters(job, ending)}) {
    if (each && symptoms.empty()) symptoms.push_back(std::move(*each));
  }
  if (auto off = find_gpudirect_off(job)) symptoms.push_back(std::move(*off));
  std::ranges::stable_sort(symptoms, std::greater(), &Symptom::severity);
  return symptoms;
}

}  // namespace fabscope::rules::logs
