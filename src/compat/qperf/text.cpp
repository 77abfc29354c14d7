#include "compat/qperf/text.h"

#include <fmt/core.h>

#include <span>

namespace fabscope::compat {
namespace {

/// Rows of `name = value unit`. Apart from the headline, a row whose value is zero is left out.
class QperfResultTable {
 public:
  explicit QperfResultTable(const QperfStyle& style) : style_(style) {}

  void headline(bool is) { headline_ = is; }

  void time(const std::string& name, Duration value) {
    scaled(name, static_cast<double>(value.count()), {"ns", "us", "ms", "sec"});
  }
  void cost(const std::string& name, Duration busy, std::uint64_t bytes) {
    const double per_gigabyte = static_cast<double>(busy.count()) * 1e9 / static_cast<double>(bytes);
    scaled(name, per_gigabyte, {"ns/GB", "us/GB", "ms/GB", "sec/GB"});
  }
  void rate(const std::string& name, double value) {
    scaled(name, value, {"/sec", "K/sec", "M/sec", "G/sec", "T/sec"});
  }
  void bandwidth(const std::string& name, double bytes) {
    if (style_.bits) return scaled(name, bytes * 8, {"bits/sec", "Kb/sec", "Mb/sec", "Gb/sec", "Tb/sec"});
    scaled(name, bytes, {"bytes/sec", "KB/sec", "MB/sec", "GB/sec", "TB/sec"});
  }
  void cpus(const std::string& name, Duration part, Duration real) {
    if (real > 0s) scaled(name, 100 * in_seconds(part) / in_seconds(real), {"% cpus"});
  }
  void count(const std::string& name, std::uint64_t value) {
    if (value < 1'000'000) return scaled(name, static_cast<double>(value), {""});
    scaled(name, static_cast<double>(value), {"", "thousand", "million", "billion", "trillion"});
  }
  void size(const std::string& name, std::uint64_t bytes) {
    std::uint64_t value = bytes;
    for (const char* unit : {"KiB", "MiB", "GiB", "TiB"}) {
      if (style_.unify_units || value == 0 || value % 1024 != 0) break;
      value /= 1024;
      if (value >= 1024 && *unit != 'T') continue;
      rows_.push_back({name, with_commas(std::to_string(value)),
                       fmt::format(" {} ({})", unit, with_commas(std::to_string(bytes)))});
      return;
    }
    scaled(name, static_cast<double>(bytes), {"bytes", "KB", "MB", "GB", "TB"});
  }
  void words(const std::string& name, const std::string& value) {
    if (headline_ || !value.empty()) rows_.push_back({name, value, ""});
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::size_t names = 0;
    std::size_t values = 0;
    for (const Row& row : rows_) {
      names = std::max(names, row.name.size());
      if (!row.unit.empty()) values = std::max(values, row.value.size());
    }
    std::vector<std::string> out;
    for (const Row& row : rows_) {
      const std::string padding(row.unit.empty() ? 0 : values - row.value.size(), ' ');
      out.push_back(fmt::format("    {:<{}}  =  {}{}{}", row.name, names, padding, row.value, row.unit));
    }
    return out;
  }

 private:
  struct Row {
    std::string name, value;
    /// With its leading space. Empty for words.
    std::string unit;
  };

  [[nodiscard]] std::string with_commas(std::string number) const {
    if (style_.unify_units) return number;
    for (std::size_t end = std::min(number.find('.'), number.size()); end > 3; end -= 3)
      number.insert(end - 3, 1, ',');
    return number;
  }

  void scaled(const std::string& name, double value, std::initializer_list<const char*> units) {
    if (value <= 0 && !headline_) return;
    const auto* unit = units.begin();
    for (; !style_.unify_units && value >= 1000 && unit + 1 != units.end(); ++unit) value /= 1000;
    std::string number = fmt::format("{:.0f}", value);
    if (number.size() < style_.precision) {
      number = fmt::format("{:.{}f}", value, style_.precision - number.size());
      number.erase(number.find_last_not_of('0') + 1);
      if (number.back() == '.') number.pop_back();
    }
    rows_.push_back({name, with_commas(number), std::string(" ") + *unit});
  }

  const QperfStyle& style_;
  std::vector<Row> rows_;
  bool headline_ = true;
};

void add_processors(QperfResultTable& table, const std::string& prefix, const model::CpuTimes& cpu,
                    unsigned level) {
  if (level >= 1) table.cpus(prefix + "cpus_used", cpu.busy(), cpu.real);
  if (level < 2) return;
  table.cpus(prefix + "cpus_user", cpu.user + cpu.nice, cpu.real);
  table.cpus(prefix + "cpus_intr", cpu.irq + cpu.soft_irq, cpu.real);
  table.cpus(prefix + "cpus_kernel", cpu.kernel + cpu.steal, cpu.real);
  table.cpus(prefix + "cpus_iowait", cpu.io_wait, cpu.real);
  table.time(prefix + "real_time", cpu.real);
  table.time(prefix + "cpu_time", cpu.busy());
}

void add_one_way(QperfResultTable& table, const std::string& prefix, const model::TestEnd& end,
                 const model::Traffic& tally, const QperfStyle& style) {
  add_processors(table, prefix, end.cpu, style.times);
  if (style.statistics < 2) return;
  table.count(prefix + "errors", tally.errors);
  table.size(prefix + "bytes", tally.bytes);
  table.count(prefix + "msgs", tally.messages);
  table.count(prefix + "max_cqe", end.max_completions);
}

void add_both_ways(QperfResultTable& table, const std::string& prefix, const model::TestEnd& end,
                   const QperfStyle& style) {
  add_processors(table, prefix, end.cpu, style.times);
  if (style.statistics < 2) return;
  table.count(prefix + "send_errors", end.sent.errors);
  table.count(prefix + "recv_errors", end.received.errors);
  table.size(prefix + "send_bytes", end.sent.bytes);
  table.size(prefix + "recv_bytes", end.received.bytes);
  table.count(prefix + "send_msgs", end.sent.messages);
  table.count(prefix + "recv_msgs", end.received.messages);
  table.count(prefix + "max_cqe", end.max_completions);
}

void add_debug(QperfResultTable& table, const std::string& prefix, const model::TestEnd& end) {
  const model::CpuTimes& cpu = end.cpu;
  table.count(prefix + "no_cpus", end.processors);
  table.count(prefix + "max_cqes", end.max_completions);
  for (const auto& [name, time] : {std::pair("real", cpu.real),
                                   {"user", cpu.user},
                                   {"nice", cpu.nice},
                                   {"system", cpu.kernel},
                                   {"idle", cpu.idle},
                                   {"iowait", cpu.io_wait},
                                   {"irq", cpu.irq},
                                   {"softirq", cpu.soft_irq},
                                   {"steal", cpu.steal}})
    table.time(prefix + "timer_" + name, time);
  for (const auto& [name, tally] : {std::pair("s_no_", end.sent), {"r_no_", end.received}}) {
    table.size(prefix + name + "bytes", tally.bytes);
    table.count(prefix + name + "msgs", tally.messages);
    table.count(prefix + name + "errs", tally.errors);
  }
}

void add_ends(QperfResultTable& table, const model::TestResult& result, const QperfStyle& style) {
  const bool reversed = result.client.sent.bytes == 0;
  const model::TestEnd& sender = reversed ? result.server : result.client;
  const model::TestEnd& receiver = reversed ? result.client : result.server;
  const bool one_way = sender.sent.bytes > 0 && sender.received.bytes == 0 && receiver.sent.bytes == 0;
  const bool arrived = one_way && receiver.received.bytes > 0;
  if (one_way && style.times >= 1) table.cost("send_cost", sender.cpu.busy(), sender.sent.bytes);
  if (arrived && style.times >= 1) table.cost("recv_cost", receiver.cpu.busy(), receiver.received.bytes);
  if (arrived && !style.unify_nodes) {
    add_one_way(table, "send_", sender, sender.sent, style);
    add_one_way(table, "recv_", receiver, receiver.received, style);
  } else {
    add_both_ways(table, "loc_", result.client, style);
    add_both_ways(table, "rem_", result.server, style);
  }
  if (!style.debug) return;
  add_debug(table, "l_", result.client);
  add_debug(table, "r_", result.server);
}

void add_parameter(QperfResultTable& table, const QperfParameter& parameter) {
  switch (parameter.unit) {
    case QperfParameter::Unit::count: return table.count(parameter.name, parameter.number);
    case QperfParameter::Unit::size: return table.size(parameter.name, parameter.number);
    case QperfParameter::Unit::seconds:
      return table.time(parameter.name, std::chrono::seconds(parameter.number));
    case QperfParameter::Unit::text: return table.words(parameter.name, parameter.text);
  }
}

}  // namespace

std::vector<std::string> qperf_lines(const model::TestResult& result, bool lossy,
                                     const std::vector<QperfParameter>& parameters, const QperfStyle& style) {
  QperfResultTable table(style);
  for (const auto& [prefix, end] :
       {std::pair<std::string, const model::TestEnd*>("loc_", &result.client), {"rem_", &result.server}}) {
    if (!end->summary) continue;
    table.words(prefix + "node", end->summary->node);
    table.words(prefix + "cpu", end->summary->cpu);
    table.words(prefix + "os", end->summary->os);
    table.words(prefix + "qperf", end->summary->qperf);
  }
  if (!result.measured) return table.lines();

  const bool is_latency = result.test.ends_with("_lat");
  if (is_latency) table.time("latency", result.latency ? result.latency->mean : 0s);
  if (result.bytes_per_second && lossy) table.bandwidth("send_bw", result.sent_bytes_per_second.value_or(0));
  if (result.bytes_per_second) table.bandwidth(lossy ? "recv_bw" : "bw", *result.bytes_per_second);
  const bool is_rate = !is_latency && !result.bytes_per_second;
  table.headline(is_rate);
  // In a latency test qperf counts the replies as well.
  const double rate = is_latency && result.elapsed > 0s
                          ? static_cast<double>(result.received_messages()) / in_seconds(result.elapsed)
                          : result.messages_per_second.value_or(0);
  if (is_rate || style.statistics >= 1) table.rate("msg_rate", rate);
  table.headline(false);
  for (const QperfParameter& parameter : parameters) add_parameter(table, parameter);
  add_ends(table, result, style);
  return table.lines();
}

}  // namespace fabscope::compat
