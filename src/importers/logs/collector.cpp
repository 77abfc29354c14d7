#include "importers/logs/collector.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "importers/logs/stamps.h"

namespace fabscope::importers::logs {
namespace {

using model::LogEntry;
using model::LogWriter;
using model::Sign;

/// Of one host's processes that say the same, so many are told apart.
constexpr std::size_t kMaxProcessesApart = 16;
constexpr std::size_t kMaxProcessesOfHost = 128;

std::optional<std::uint32_t> small_number(const MatchedLine& line, Field field) {
  const auto number = line.number(field);
  return number && *number >= 0 && *number <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(*number))
                                                         : std::nullopt;
}

/// Other text may share the line, so a quote has only what the pattern matched.
std::string_view matched_part(const MatchedLine& line) { return trimmed(line.part(line.layout->matched)); }

std::string quote_of(std::string_view text) {
  constexpr std::size_t kLongestQuote = 240;
  std::string quote = without_secrets(std::string(text));
  if (quote.size() > kLongestQuote) quote.replace(kLongestQuote, std::string::npos, "...");
  return quote;
}

/// It says who is where, which is the same for all the processes of a host.
bool is_of_whole_host(Sign sign) { return sign <= Sign::closed || sign == Sign::adapter_missing; }

/// Each time that it comes is an event of its own.
bool is_event(const LogEntry& entry) {
  return entry.writer != LogWriter::job || entry.sign == Sign::port_down || entry.sign == Sign::port_up ||
         entry.sign == Sign::ras_report;
}

void add_to_key(std::string& key, std::optional<std::int64_t> number) {
  const std::int64_t value = number.value_or(INT64_MIN);
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// What two lines must share to say the same, whichever of a host's processes wrote them.
void set_key(std::string& key, const LogEntry& entry, std::size_t row) {
  key.clear();
  add_to_key(key, static_cast<std::int64_t>(row));
  if (entry.writer == LogWriter::job && entry.host.empty() && !is_of_whole_host(entry.sign)) {
    for (const auto& number : {entry.task, entry.rank}) add_to_key(key, number);
  }
  add_to_key(key, entry.code);
  if (entry.sign != Sign::rank) add_to_key(key, entry.number);
  if (entry.guid) add_to_key(key, static_cast<std::int64_t>(entry.guid.value));
  for (const std::string* text :
       {&entry.host, &entry.device, &entry.pci, &entry.peer, &entry.detail, &entry.group})
    key.append(*text) += '\n';
}

void add_repeat(LogEntry& entry, const model::LogMoment& moment) {
  if (entry.repeats.size() == (is_event(entry) ? LogEntry::kMaxRepeats : 1))
    entry.repeats.erase(entry.repeats.begin());
  entry.repeats.push_back(moment);
}

void add_once(std::vector<std::uint32_t>& numbers, std::optional<std::uint32_t> number) {
  constexpr std::size_t kMaxKept = 16;
  if (number && numbers.size() < kMaxKept && std::ranges::find(numbers, *number) == numbers.end())
    numbers.push_back(*number);
}

void append_run(model::LogRun& run, model::LogRun more) {
  std::ranges::move(more.entries, std::back_inserter(run.entries));
  std::ranges::move(more.processes, std::back_inserter(run.processes));
  if (run.job_id.empty()) run.job_id = more.job_id;
}

}  // namespace

void Collector::add(const MatchedLine& line, std::uint64_t number) {
  const Message& message = *line.layout->message;
  is_certain = is_certain || !message.has(Message::kIsCommon);
  if (message.sign == Sign::harmless || is_known_channel(line)) return;
  read_fields(line);
  entry_.first = {number};
  if (message.sign == Sign::more) return continue_message(line);
  if (entry_.writer != LogWriter::job) return keep(entry_, line.layout->row, &line);

  if (message.sign == Sign::ignored_exception) {
    if (ignoring_exception_.size() < kMaxEntries) ignoring_exception_.insert(writer_key(line));
    return;
  }
  const bool is_raised = message.sign == Sign::exception || message.sign == Sign::communication_error;
  if (is_raised && ignoring_exception_.erase(writer_key(line)) > 0) return;
  if (message.traits != 0 || message.sign > Sign::closed) entry_.first = moment_of(line, number);
  follow_runs(message);
  if (const std::string_view job = line[Field::job]; !job.empty()) log_.runs.back().job_id = job;
  note_process(line);
  if (!message.has(Message::kGoesOn)) return keep(entry_, line.layout->row, &line);

  constexpr std::size_t kMaxUnfinished = 4096;
  if (unfinished_.size() == kMaxUnfinished) finish_messages();
  const auto [held, is_new] = unfinished_.try_emplace(writer_key(line));
  if (!is_new) keep(held->second.entry, held->second.row, nullptr);
  held->second.entry = entry_;
  held->second.row = line.layout->row;
  held->second.entry.quote = matched_part(line);
}

/// Half the lines of a log may be about channels, and most of those differ only in the channel's number.
bool Collector::is_known_channel(const MatchedLine& line) {
  if (line.layout->message->sign != Sign::channel) return false;
  using enum Field;
  const std::uint64_t hash = line.hash_of({host, pid, from, to, index}) + log_.runs.size();
  return std::exchange(recent_channels_[hash % recent_channels_.size()], hash) == hash;
}

void Collector::read_fields(const MatchedLine& line) {
  const Message& message = *line.layout->message;
  entry_.sign = message.sign;
  entry_.writer = line.layout->writer.value_or(LogWriter::job);
  entry_.words = message.words;
  const std::string_view host = line[Field::host];
  // A host may go by its address.
  entry_.host = host.find_first_not_of("0123456789.") == std::string_view::npos ? host : without_domain(host);
  entry_.pid = small_number(line, Field::pid);
  entry_.task = small_number(line, Field::task);
  entry_.rank = small_number(line, Field::rank);
  if (!entry_.rank && message.sign != Sign::channel) entry_.rank = small_number(line, Field::from);
  entry_.device = line[Field::device];
  entry_.pci = line[Field::pci];
  entry_.peer = line[Field::peer];
  if (const auto lid = line.number(Field::lid)) entry_.peer = *lid == 0 ? "" : "lid:" + std::to_string(*lid);
  entry_.detail = line[Field::detail];
  entry_.group = line[Field::group];
  entry_.guid = line[Field::guid].empty() ? Guid{} : Guid::parse(line[Field::guid]).value_or(Guid{});
  entry_.code = line.number(Field::code);
  if (!entry_.code && message.code != 0) entry_.code = message.code;
  entry_.number = line.number(Field::number);
}

/// A run ends where a launcher says so, or where a host that has seen it end starts again. Output is
/// buffered, so what follows an end belongs to that run unless it has a start or an end of its own.
void Collector::follow_runs(const Message& message) {
  constexpr Duration kLongestStartAfterFailure = 5s;
  const Sign sign = message.sign;
  const bool is_start = message.has(Message::kAtStart);
  const bool starts_again =
      is_start && ((run_.hosts_before_end.contains(entry_.host) &&
                    (!entry_.host.empty() || run_.started_hosts.size() == 1)) ||
                   (run_.failed_at && entry_.first.at > *run_.failed_at + kLongestStartAfterFailure));
  if (log_.runs.empty() || starts_again || run_.has_launchers_end) begin_run();
  if (is_start) run_.started_hosts.insert(entry_.host);
  run_.is_distinct = run_.is_distinct || is_start || message.has(Message::kAtEnd);
  run_.has_launchers_end = message.has(Message::kAtEnd);
  if (sign >= Sign::finished && sign <= Sign::stopped &&
      run_.hosts_before_end.size() < run_.started_hosts.size())
    run_.hosts_before_end = run_.started_hosts;
  if (sign >= Sign::node_failure && sign <= Sign::crash && !run_.failed_at) run_.failed_at = entry_.first.at;
}

void Collector::begin_run() {
  finish_messages();
  const std::uint64_t line = entry_.first.line;
  if (log_.runs.size() > 1 && !run_.is_distinct) {
    append_run(log_.runs[log_.runs.size() - 2], std::move(log_.runs.back()));
    log_.runs.pop_back();
  }
  if (!log_.runs.empty()) log_.runs.back().last_line = line - 1;
  if (log_.runs.size() == kMaxRuns) {
    has_too_many_runs = true;
    run_ = {.entries = std::move(run_.entries), .processes = std::move(run_.processes), .is_distinct = true};
    return;
  }
  log_.runs.emplace_back();
  run_ = {};
}

bool Collector::has_room(std::size_t& count, std::uint64_t line) {
  if (count < kMaxEntries) {
    ++count;
    return true;
  }
  if (lines_lost++ == 0) first_lost = line;
  return false;
}

void Collector::note_process(const MatchedLine& line) {
  if (entry_.host.empty() || !entry_.pid || entry_.sign == Sign::ras_silent) return;
  std::vector<model::LogProcess>& processes = log_.runs.back().processes;
  std::vector<Member>& of_host = run_.processes[entry_.host];
  auto own = std::ranges::find(of_host, entry_.pid, &Member::pid);
  if (own == of_host.end()) {
    // A GPU server has a process for each GPU. The ranks of other jobs are not named one by one.
    if (of_host.size() >= (entry_.sign <= Sign::started ? kMaxProcessesOfHost : kMaxProcessesApart) ||
        !has_room(processes_, entry_.first.line))
      return;
    own = of_host.insert(own, {entry_.pid, processes.size()});
    processes.push_back({entry_.host, *entry_.pid});
  }
  model::LogProcess& process = processes[own->entry];
  ++process.lines;
  if (entry_.task) process.task = entry_.task;
  if (entry_.sign == Sign::rank) {
    const std::uint32_t ranks = small_number(line, Field::number).value_or(0);
    process.has_smaller_groups = process.has_smaller_groups || (process.ranks != 0 && ranks != process.ranks);
    if (ranks > process.ranks) std::tie(process.rank, process.ranks) = std::pair(entry_.rank, ranks);
  } else if (entry_.sign == Sign::channel) {
    add_once(process.peer_ranks, small_number(line, entry_.group == "send" ? Field::to : Field::from));
    add_once(process.adapters, small_number(line, Field::index));
  }
}

std::string Collector::writer_key(const MatchedLine& line) const {
  // A launcher's report names the process in the message itself, and its lines share only their prefix.
  const auto in_prefix = [&](Field field) {
    const bool is_before =
        line.layout->fields.at(static_cast<std::size_t>(field)).start < line.layout->matched.start;
    return is_before ? line[field] : std::string_view();
  };
  return std::string(in_prefix(Field::host)) + ':' + std::string(in_prefix(Field::pid)) + ':' +
         (entry_.task ? std::to_string(*entry_.task) : "");
}

void Collector::continue_message(const MatchedLine& line) {
  const auto held = unfinished_.find(writer_key(line));
  if (held == unfinished_.end()) return;
  LogEntry& entry = held->second.entry;
  constexpr std::uint64_t kLongestReport = 20;
  if (held->first == "::" && entry_.first.line > entry.first.line + kLongestReport) return;
  const auto fill = [&](auto member) {
    const bool is_news = entry.*member == LogEntry().*member && entry_.*member != LogEntry().*member;
    if (is_news) entry.*member = entry_.*member;
    return is_news;
  };
  const std::array filled{fill(&LogEntry::host), fill(&LogEntry::peer),   fill(&LogEntry::rank),
                          fill(&LogEntry::code), fill(&LogEntry::number), fill(&LogEntry::pid)};
  if (std::ranges::count(filled, true) > 0) entry.quote.append(" ... ").append(matched_part(line));
}

void Collector::finish_messages() {
  for (const auto& [writer, held] : std::exchange(unfinished_, {})) keep(held.entry, held.row, nullptr);
}

void Collector::keep(const LogEntry& entry, std::size_t row, const MatchedLine* line) {
  const bool is_of_job = entry.writer == LogWriter::job;
  std::vector<LogEntry>& entries = is_of_job ? log_.runs.back().entries : log_.system;
  Index& index = is_of_job ? run_.entries : system_entries_;
  const auto moment = [&] { return line == nullptr ? entry.first : moment_of(*line, entry.first.line); };
  set_key(key_, entry, row);
  const auto alike = index.find(key_);
  if (alike != index.end()) {
    const bool is_by_process = entry.pid && !is_of_whole_host(entry.sign);
    const std::vector<Member>& members = alike->second;
    const auto own = is_by_process ? std::ranges::find(members, entry.pid, &Member::pid) : members.begin();
    if (own != members.end() || members.size() == kMaxProcessesApart) {
      // Another process's word of an event is no further event.
      if (own == members.end() && is_of_job && is_event(entry)) return;
      LogEntry& known = entries[(own == members.end() ? members.back() : *own).entry];
      ++known.count;
      if (!is_of_job || entry.sign >= Sign::finished) add_repeat(known, moment());
      return;
    }
  }
  // Communicators come and go by the thousand, and a few are enough to tell which files belong together.
  constexpr std::size_t kMaxCommunicators = 4096;
  if (entry.sign == Sign::rank && entries_of_sign_[entry.sign] >= kMaxCommunicators) return;
  if (!has_room(entries_of_sign_[entry.sign], entry.first.line)) return;
  index[key_].push_back({entry.pid, entries.size()});
  LogEntry& added = entries.emplace_back(entry);
  added.first = moment();
  added.quote = quote_of(line == nullptr ? entry.quote : matched_part(*line));
}

model::Log Collector::finish(std::uint64_t last_line) {
  if (!log_.runs.empty()) {
    // This closes the last run, and opens one that is not wanted.
    entry_.first.line = last_line + 1;
    const bool had_too_many = has_too_many_runs;
    begin_run();
    has_too_many_runs = had_too_many;
    if (log_.runs.back().entries.empty()) log_.runs.pop_back();
  }
  for (model::LogRun& run : log_.runs)
    std::ranges::stable_sort(run.entries, {}, [](const LogEntry& entry) { return entry.first.line; });
  return std::move(log_);
}

}  // namespace fabscope::importers::logs
