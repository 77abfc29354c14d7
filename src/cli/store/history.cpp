#include "cli/store/history_request.h"
#include "cli/time_range.h"

namespace fabscope::cli {
namespace {

class History final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"history", "Show port counters over time, from a store or from Omni-Path's manager",
            "Examples:\n"
            "  fabscope history fabric.db --node leaf7 --port 23 --since 2h --format text\n"
            "  fabscope history fabric.db --top 10 --by errors --since 1d --format text\n"
            "  fabscope history fabric.db --events --since '2026-12-22 03:00'\n"
            "  fabscope history --node node42 --counter port_rcv_errors,link_downed --since 6h\n"
            "  fabscope history --rates --counter port_xmit_bytes --per link --fe fm1 > traffic.csv\n\n"
            "Exits 0, 1 on failure or if the series is not whole, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    const TimeRangeParsers range = into_time_range(request_.since, request_.until);
    std::vector<Option> options{
        {"PATH", "",
         "A store that 'fabscope record' kept, or a directory or archive with one (default: ask Omni-Path's "
         "manager)",
         &paths_},
        {"--store", "PATH", "The same as PATH", &store_},
        {"--node", "NODE", "Only this node: a name, GUID or LID; may be repeated", &request_.nodes},
        {"--port", "PORT", "Only ports of this number, or name such as Ethernet1/1", request_.port_parser()},
        {"--group", "NAME", "Only adapters, switches, or this port group of the manager (default: All)",
         &request_.group},
        {"--counter", "A,B", "Only these counters", &request_.counters},
        {"--totals", "", "The counters themselves, in place of their deltas", &request_.totals},
        {"--rates", "", "The deltas per second", &request_.rates},
        {"--per", "WHAT", "A row for each port (the default) or link", &request_.per, {"port", "link"}},
        {"--since", "TIME", "From this time, or age such as 6h", range.since},
        {"--until", "TIME", "Up to this time or age", range.until},
        {"--last", "N", "Only the newest N samples (default for rows, without --since: 10)",
         into(request_.last, count_from<std::size_t>(1, UINT32_MAX))},
        {"--top", "N", "From a store: the N ports that counted most",
         into(request_.top, count_from<std::size_t>(1, UINT32_MAX))},
        {"--by", "WHAT",
         "For --top: errors (the default), discards, congestion, traffic, utilisation or a counter",
         &request_.by},
        {"--events", "", "From a store: what changed, such as links, LIDs and routes", &request_.events},
        {"--window", "N", "Requests in flight to the manager (default: 16)",
         into(window_, count_from(1U, 256U))}};
    access_.add_to(options);
    request_.format.add_to(options, {"csv", "json", "text"});
    return options;
  }

  int run(Console& console) override {
    if (store_) paths_.push_back(*store_);
    Result<mgmt::Access> access = access_.access();
    const Result<> usage = access ? check_usage(*access) : fail(access.error());
    if (!usage) return refuse_history(usage.error().message);
    if (!paths_.empty()) return history_from_store(console, request_, paths_);
    access->window = window_.value_or(access->window);
    return history_from_manager(console, request_, *access);
  }

 private:
  [[nodiscard]] Result<> check_usage(const mgmt::Access& access) const {
    if (request_.totals && request_.rates) return fail("give --totals or --rates, not both");
    if (request_.since && request_.until && *request_.since > *request_.until)
      return fail("--since is later than --until");
    if (request_.by && !request_.top) return fail("--by goes with --top");
    if (request_.top && request_.events) return fail("give --top or --events, not both");
    if ((request_.top || request_.events) && (request_.totals || request_.rates || request_.per))
      return fail("--totals, --rates and --per are for rows of counters, not for --top or --events");
    if (paths_.empty() && (request_.top || request_.events || request_.format.name() == "text"))
      return fail("--top, --events and --format text need a --store");
    if (!paths_.empty() && (access.executive || !access.device.name.empty()))
      return fail("give --store, or --device or --fe, not both");
    return {};
  }

  std::vector<std::string> paths_;
  std::optional<std::string> store_;
  HistoryRequest request_;
  std::optional<unsigned> window_;
  AccessOptions access_;
};

const Registered<History> kHistory;

}  // namespace
}  // namespace fabscope::cli
