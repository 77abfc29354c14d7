#include "compat/qperf/text.h"

#include <fmt/core.h>

#include <span>

namespace fabscope::compat {
namespace {

/// Rows of `name = value unit`. Apart from the headline, a row whose value is zero is left out.
class QperfSheet {
 public:
  explicit QperfSheet(const QperfStyle& style) : style_(style) {}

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

void add_processors(QperfSheet& sheet, const std::string& prefix, const model::CpuTimes& cpu,
                    unsigned level) {
  if (level >= 1) sheet.cpus(prefix + "cpus_used", cpu.busy(), cpu.real);
  if (level < 2) return;
  sheet.cpus(prefix + "cpus_user", cpu.user + cpu.nice, cpu.real);
  sheet.cpus(prefix + "cpus_intr", cpu.irq + cpu.soft_irq, cpu.real);
  sheet.cpus(prefix + "cpus_kernel", cpu.kernel + cpu.steal, cpu.real);
  sheet.cpus(prefix + "cpus_iowait", cpu.io_wait, cpu.real);
  sheet.time(prefix + "real_time", cpu.real);
  sheet.time(prefix + "cpu_time", cpu.busy());
}

void add_one_way(QperfSheet& sheet, const std::string& prefix, const model::TestEnd& end,
                 const model::Traffic& tally, const QperfStyle& style) {
  add_processors(sheet, prefix, end.cpu, style.times);
  if (style.statistics < 2) return;
  sheet.count(prefix + "errors", tally.errors);
  sheet.size(prefix + "bytes", tally.bytes);
  sheet.count(prefix + "msgs", tally.messages);
  sheet.count(prefix + "max_cqe", end.max_completions);
}

void add_both_ways(QperfSheet& sheet, const std::string& prefix, const model::TestEnd& end,
                   const QperfStyle& style) {
  add_processors(sheet, prefix, end.cpu, style.times);
  if (style.statistics < 2) return;
  sheet.count(prefix + "send_errors", end.sent.errors);
  sheet.count(prefix + "recv_errors", end.received.errors);
  sheet.size(prefix + "send_bytes", end.sent.bytes);
  sheet.size(prefix + "recv_bytes", end.received.bytes);
  sheet.count(prefix + "send_msgs", end.sent.messages);
  sheet.count(prefix + "recv_msgs", end.received.messages);
  sheet.count(prefix + "max_cqe", end.max_completions);
}

void add_debug(QperfSheet& sheet, const std::string& prefix, const model::TestEnd& end) {
  const model::CpuTimes& cpu = end.cpu;
  sheet.count(prefix + "no_cpus", end.processors);
  sheet.count(prefix + "max_cqes", end.max_completions);
  for (const auto& [name, time] : {std::pair("real", cpu.real),
                                   {"user", cpu.user},
                                   {"nice", cpu.nice},
                                   {"system", cpu.kernel},
                                   {"idle", cpu.idle},
                                   {"iowait", cpu.io_wait},
                                   {"irq", cpu.irq},
                                   {"softirq", cpu.soft_irq},
                                   {"steal", cpu.steal}})
    sheet.time(prefix + "timer_" + name, time);
  for (const auto& [name, tally] : {std::pair("s_no_", end.sent), {"r_no_", end.received}}) {
    sheet.size(prefix + name + "bytes", tally.bytes);
    sheet.count(prefix + name + "msgs", tally.messages);
    sheet.count(prefix + name + "errs", tally.errors);
  }
}

void add_ends(QperfSheet& sheet, const model::TestResult& result, const QperfStyle& style) {
  const bool reversed = result.client.sent.bytes == 0;
  const model::TestEnd& sender = reversed ? result.server : result.client;
  const model::TestEnd& receiver = reversed ? result.client : result.server;
  const bool one_way = sender.sent.bytes > 0 && sender.received.bytes == 0 && receiver.sent.bytes == 0;
  const bool arrived = one_way && receiver.received.bytes > 0;
  if (one_way && style.times >= 1) sheet.cost("send_cost", sender.cpu.busy(), sender.sent.bytes);
  if (arrived && style.times >= 1) sheet.cost("recv_cost", receiver.cpu.busy(), receiver.received.bytes);
  if (arrived && !style.unify_nodes) {
    add_one_way(sheet, "send_", sender, sender.sent, style);
    add_one_way(sheet, "recv_", receiver, receiver.received, style);
  } else {
    add_both_ways(sheet, "loc_", result.client, style);
    add_both_ways(sheet, "rem_", result.server, style);
  }
  if (!style.debug) return;
  add_debug(sheet, "l_", result.client);
  add_debug(sheet, "r_", result.server);
}

void add_parameter(QperfSheet& sheet, const QperfParameter& parameter) {
  switch (parameter.unit) {
    case QperfParameter::Unit::count: return sheet.count(parameter.name, parameter.number);
    case QperfParameter::Unit::size: return sheet.size(parameter.name, parameter.number);
    case QperfParameter::Unit::seconds:
      return sheet.time(parameter.name, std::chrono::seconds(parameter.number));
    case QperfParameter::Unit::text: return sheet.words(parameter.name, parameter.text);
  }
}

}  // namespace

std::vector<std::string> qperf_lines(const model::TestResult& result, bool lossy,
                                     const std::vector<QperfParameter>& parameters, const QperfStyle& style) {
  QperfSheet sheet(style);
  for (const auto& [prefix, end] :
       {std::pair<std::string, const model::TestEnd*>("loc_", &result.client), {"rem_", &result.server}}) {
    if (!end->summary) continue;
    sheet.words(prefix + "node", end->summary->node);
    sheet.words(prefix + "cpu", end->summary->cpu);
    sheet.words(prefix + "os", end->summary->os);
    sheet.words(prefix + "qperf", end->summary->qperf);
  }
  if (!result.measured) return sheet.lines();

  const bool is_latency = result.test.ends_with("_lat");
  if (is_latency) sheet.time("latency", result.latency ? result.latency->mean : 0s);
  if (result.bytes_per_second && lossy) sheet.bandwidth("send_bw", result.sent_bytes_per_second.value_or(0));
  if (result.bytes_per_second) sheet.bandwidth(lossy ? "recv_bw" : "bw", *result.bytes_per_second);
  const bool is_rate = !is_latency && !result.bytes_per_second;
  sheet.headline(is_rate);
  // In a latency test qperf counts the replies as well.
  const double rate = is_latency && result.elapsed > 0s
                          ? static_cast<double>(result.received_messages()) / in_seconds(result.elapsed)
                          : result.messages_per_second.value_or(0);
  if (is_rate || style.statistics >= 1) sheet.rate("msg_rate", rate);
  sheet.headline(false);
  for (const QperfParameter& parameter : parameters) add_parameter(sheet, parameter);
  add_ends(sheet, result, style);
  return sheet.lines();
}

}  // namespace fabscope::compat
