#include "report/fabric/crossing.h"

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/fabric/fabric_json.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

std::string effect_of_pulling(const Crossing& crossing) {
  const auto hosts = [](const std::vector<std::string>& names) {
    return fmt::format("{}: {}\n", counted(names.size(), "host"), printable(host_list(names)));
  };
  std::string text = crossing.cut_off.empty() ? "Pulling it cuts no host off\n"
                                              : "Pulling it cuts off " + hosts(crossing.cut_off);
  if (!crossing.losing_a_link.empty())
    text += "It takes one of several links from " + hosts(crossing.losing_a_link);
  return text;
}

/// Destinations with the same senders share a line.
void write_host_lists(const Crossing::PairSource& pairs, const Sink& sink) {
  std::map<std::string, std::vector<std::string>> by_senders;
  std::string_view destination;
  std::vector<std::string_view> senders;
  // Most destinations have the senders of the one before, whose list is then not made again.
  std::vector<std::string_view> last_senders;
  std::vector<std::string>* last_line = nullptr;
  const auto finish_destination = [&] {
    if (senders.empty()) return;
    std::ranges::sort(senders);
    if (senders != last_senders) last_line = &by_senders[host_list({senders.begin(), senders.end()})];
    last_line->emplace_back(destination);
    last_senders = std::exchange(senders, {});
  };
  pairs([&](model::HostPair pair) {
    if (pair.to != destination) finish_destination();
    destination = pair.to;
    senders.push_back(pair.from);
  });
  finish_destination();
  for (auto& [from, to] : by_senders)
    sink(fmt::format("{} -> {}\n", printable(from), printable(host_list(std::move(to)))));
}

}  // namespace

void write_crossing_text(const Crossing& crossing, const Sink& sink) {
  const std::string cable = printable(crossing.cable.text());
  sink(crossing.pairs ? fmt::format("{} routed over {}\n", counted(crossing.pair_count, "host pair"), cable)
                      : cable + '\n');
  sink(effect_of_pulling(crossing));
  if (crossing.pairs) write_host_lists(crossing.pairs, sink);
}

void write_crossing_json(const Crossing& crossing, const Sink& sink) {
  JsonWriter json(sink);
  write_cable(begin_document(json).key("cable"), crossing.cable);
  json.member("approximate", crossing.is_approximate).member("pair_count", crossing.pair_count);
  json.member("cut_off", crossing.cut_off).member("losing_a_link", crossing.losing_a_link);
  json.key("pairs").begin_array();
  crossing.pairs([&](model::HostPair pair) {
    json.new_line().begin_object().member("from", pair.from).member("to", pair.to).end_object().flush();
  });
  json.end_array().end_object().end_document();
}

}  // namespace fabscope::report
