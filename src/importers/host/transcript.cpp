// A file with the output of one or more of a host's tools, perhaps from several hosts and with the prompts.
#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "importers/host/times.h"
#include "importers/host/tool.h"
#include "importers/imported.h"
#include "importers/logs/reader.h"
#include "importers/table.h"

namespace fabscope::importers::host_tools {
namespace {

const Tool* tool_starting(std::string_view line) {
  const auto* found = std::ranges::find_if(kTextTools, [&](const Tool* tool) { return tool->starts(line); });
  return found == kTextTools.end() ? nullptr : *found;
}

bool starts_json(std::string_view line) {
  return line.starts_with('{') || line == "[" || line.starts_with("[{");
}

/// The "gpu07" of pdsh's, clush's and srun's "gpu07: text", and the text. Empty if the line is not like that.
std::pair<std::string_view, std::string_view> split_prefix(std::string_view line) {
  const std::string_view word = first_word(line);
  if (!word.ends_with(':') || !is_host_name(word.substr(0, word.size() - 1))) return {};
  return {word.substr(0, word.size() - 1), trimmed(line.substr(word.size()))};
}

bool is_rule(std::string_view line) { return line.size() > 3 && line.find_first_not_of("-=") == line.npos; }

/// By how much the line's brackets change the depth of a JSON document.
std::ptrdiff_t change_of_depth(std::string_view line) {
  std::ptrdiff_t change = 0;
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char letter : line) {
    if (letter == '"' && !is_escaped) is_quoted = !is_quoted;
    is_escaped = !is_escaped && letter == '\\';
    if (!is_quoted && (letter == '{' || letter == '[')) ++change;
    if (!is_quoted && (letter == '}' || letter == ']')) --change;
  }
  return change;
}

/// The lines of one terminal, or of one host among pdsh's.
class Session {
 public:
  Session(topology::Reading& reading, const FileName& file, std::string_view prefix)
      : reading_(reading), target_(file.target), target_of_file_(file.target) {
    (whole_number(prefix) ? context_.label : context_.host) = prefix;
    context_.source = reading.source();
    context_.is_in_sosreport = file.is_in_sosreport;
  }

  void add(Line line) {
    const std::string_view text = line.text;
    if (text.empty()) return;
    if (depth_ > 0 && !topology::is_prompt_or_fence(text)) return add_json(std::move(line));
    const std::string program = std::exchange(program_, {});
    if (const Tool* tool = tool_starting(text)) {
      if (tool != tool_ || !tool->is_one_record) start(tool);
    } else if (const auto command = Command::parse(text)) {
      return follow(*command, text);
    } else if (starts_json(text)) {
      start(&kMlxlinkJson);
      return add_json(std::move(line));
    } else if (take_context(program, line)) {
      return;
    }
    if (tool_ != nullptr) return lines_.push_back(std::move(line));
    if (line.key() == "Base lid" || line.key() == "base lid" || line.key() == "port_lid")
      reading_.reject(line.number, kHeadless);
  }

  std::vector<Report> finish() {
    start(nullptr);
    return std::move(reports_);
  }

 private:
  void add_json(Line line) {
    depth_ += change_of_depth(line.text);
    lines_.push_back(std::move(line));
    if (depth_ <= 0) start(nullptr);
  }

  void follow(const Command& command, std::string_view line) {
    start(nullptr);
    continues_ = false;
    if (!command.host.empty() || command.is_remote || is_host_of_one_command_) set_host(command.host);
    is_host_of_one_command_ = command.is_remote && command.program != "ssh";
    program_ = contains(line, "/proc/uptime") ? "uptime" : command.program;
    if (program_ == "uptime" && command.is_remote && command.host.empty()) program_.clear();
    // A comment may name the device as well as a command can.
    target_ = line.starts_with('#') && command.target.empty() ? target_in(line) : command.target;
    if (target_.empty()) target_ = target_of_file_;
  }

  void set_host(std::string_view host) {
    if (context_.host == host) return;
    context_.host = host;
    context_.uptime.reset();
    continues_ = false;
  }

  /// True if the line is no tool's output. `program` is that of the line before, if that was a command.
  bool take_context(const std::string& program, const Line& line) {
    const std::string_view text = line.text;
    const std::string before =
        std::exchange(after_rule_, std::exchange(was_rule_, is_rule(text)) ? line.text : "");
    const bool may_be_date =
        program == "date" || (text.size() < 40 && contains(text, " 20") &&
                              std::ranges::count(text, ':') == 2 && !contains(text, ": "));
    if (const auto at = may_be_date ? timestamp_in(text) : std::nullopt) {
      start(nullptr);
      context_.at = at;
      continues_ = false;
    } else if (program == "uptime" || contains(text, "load average:")) {
      start(nullptr);
      context_.uptime = uptime_in(text);
    } else if (program == "hostname" && is_host_name(text)) {
      set_host(text);
    } else if (was_rule_ && is_banner(before)) {
      take_heading(before, true);
    } else if (!was_rule_ && is_heading(text)) {
      take_heading(text, false);
    } else if (text.starts_with("-E-") && (tool_ == nullptr || contains(text, "Failed to open device"))) {
      const Target named = target_in(text);
      note_failure(reading_, context_, named.empty() ? target_ : named, line.number);
    } else if (text.starts_with("Failed to open device") || text.starts_with("Failed to query ")) {
      reading_.reject(line.number, "ibv_devinfo could not read a device");
    } else {
      return false;
    }
    return true;
  }

  /// dshbak and clush -b put the hosts between two rules.
  static bool is_banner(std::string_view text) {
    const std::string_view rest = trimmed(text.substr(first_word(text).size()));
    return !text.empty() && !contains(text, ":") && (rest.empty() || rest.starts_with('('));
  }

  static bool is_heading(std::string_view text) {
    if (text.starts_with("==") || text.starts_with("--") || text.starts_with("##") || text.starts_with("**"))
      return true;
    // What a loop over the devices echoes.
    const std::string_view word = text.substr(0, text.size() - (text.ends_with(':') ? 1 : 0));
    if (word != first_word(word)) return false;
    const Target named = target_in(word);
    return word == named.device || word == named.interface || !pci_address_in(word).empty() ||
           (!named.other.empty() && word.ends_with(named.other));
  }

  void take_heading(std::string_view text, bool is_of_hosts) {
    start(nullptr);
    continues_ = false;
    const std::string_view title = text.substr(std::min(text.find_first_not_of("=-#*> \t"), text.size()));
    const FileName named(first_word(title));
    const Target target = target_in(title);
    target_ = target.empty() ? target_of_file_ : target;
    if (!named.presumed_host.empty()) return set_host(named.presumed_host);
    if (!is_of_hosts || !target.empty() || named.rest.empty()) return;
    // Several hosts that printed the same are no one host.
    context_.label = first_word(title);
    set_host(is_host_name(context_.label) ? context_.label : "");
  }

  /// Ends the record at hand.
  void start(const Tool* next) {
    if (tool_ != nullptr && !lines_.empty()) read_record(*tool_);
    lines_.clear();
    depth_ = 0;
    tool_ = next;
  }

  void read_record(const Tool& tool) {
    Report report = context_;
    report.tool = tool.name;
    report.scope = tool.scope;
    report.is_partial = tool.scope == Scope::devices && !target_.empty();
    Record record{lines_, target_, reading_, report};
    tool.read(record);
    if (tool.scope == Scope::devices && !report.sightings.empty()) return add_to_list(std::move(report));
    reports_.push_back(std::move(report));
    continues_ = false;
  }

  /// A tool that lists the devices gives a record for each. A port that comes again begins another run.
  void add_to_list(Report report) {
    Sighting& sighting = report.sightings.front();
    const model::HostAdapter& adapter = sighting.adapter;
    const std::pair port(adapter.name, adapter.ports.empty() ? 0 : adapter.ports.front().number);
    if (!continues_ || reports_.back().tool != report.tool || listed_.contains(port)) {
      listed_ = {port};
      continues_ = true;
      return reports_.push_back(std::move(report));
    }
    listed_.insert(port);
    reports_.back().is_partial = reports_.back().is_partial || report.is_partial;
    reports_.back().sightings.push_back(std::move(sighting));
  }

  topology::Reading& reading_;
  /// What the next report starts from.
  Report context_;
  Target target_;
  Target target_of_file_;
  std::string program_;
  bool is_host_of_one_command_ = false;
  bool was_rule_ = false;
  std::string after_rule_;

  const Tool* tool_ = nullptr;
  std::vector<Line> lines_;
  std::ptrdiff_t depth_ = 0;

  std::vector<Report> reports_;
  /// The last of them is a list of devices, which the next record may add to.
  bool continues_ = false;
  std::set<std::pair<std::string, unsigned>> listed_;
};

/// Gives each line to the session of its host.
class Transcript {
 public:
  explicit Transcript(topology::Reading& reading) : reading_(reading), file_(reading.source()) {}

  std::vector<Report> read() {
    while (const auto line = reading_.next()) add(*line, reading_.lines().number());
    std::vector<Report> reports;
    for (auto& [prefix, session] : sessions_)
      std::ranges::move(session.finish(), std::back_inserter(reports));
    if (!has_prefixes_) return reports;
    for (const auto& [host, number] : other_prefixes_) {
      if (!sessions_.contains(host))
        reading_.reject(number, fmt::format("{:.64} gave no output that can be read", host));
    }
    return reports;
  }

 private:
  void add(std::string_view line, std::uint64_t number) {
    auto [prefix, text] = split_prefix(line);
    const bool is_known = !prefix.empty() && sessions_.contains(prefix);
    if (is_known || (!prefix.empty() && tool_starting(line) == nullptr &&
                     (tool_starting(text) != nullptr || starts_json(text)))) {
      has_prefixes_ = is_after_prefix_ = true;
      return session_of(prefix).add({number, std::string(text), reading_.lines().is_unterminated()});
    }
    if (tool_starting(line) != nullptr || starts_json(line)) is_after_prefix_ = false;
    // "pdsh@login: gpu03: ssh exited with exit code 255"
    if (line.starts_with("pdsh@") || prefix == "clush")
      prefix = split_prefix(trimmed(line.substr(first_word(line).size()))).first;
    if (is_after_prefix_ && !prefix.empty() && prefix != "Warning" && prefix != "srun")
      other_prefixes_.try_emplace(std::string(prefix), number);
    session_of("").add({number, std::string(line), reading_.lines().is_unterminated()});
  }

  Session& session_of(std::string_view prefix) {
    return sessions_.try_emplace(std::string(prefix), reading_, file_, prefix).first->second;
  }

  topology::Reading& reading_;
  FileName file_;
  std::map<std::string, Session, std::less<>> sessions_;
  bool has_prefixes_ = false;
  /// No tool's output without a prefix is under way, whose keys would look like hosts.
  bool is_after_prefix_ = true;
  /// Hosts that printed something else, each with its first line.
  std::map<std::string, std::uint64_t> other_prefixes_;
};

bool shows_a_tool(std::string_view line) {
  // mlxlink sorts the keys of its JSON, so a file that is cut short may lack the last two.
  constexpr std::array kJsonKeys{R"("Histogram of FEC Errors")", R"("Module Info")", R"("Operational Info")",
                                 R"("PCIe Operational (Enabled) Info")"};
  return tool_starting(line) != nullptr || tool_starting(split_prefix(line).second) != nullptr ||
         std::ranges::any_of(kJsonKeys, [&](const char* key) { return contains(line, key); });
}

/// Nearly all that these tools print is a short key and its value, a title, or a row of flags or of cells.
bool is_like_tool_output(std::string_view line) {
  constexpr std::size_t kLongestKey = 60;
  constexpr std::size_t kLongestTitle = 32;
  constexpr std::ptrdiff_t kFewestAmberColumns = 15;
  return line.find(':') <= kLongestKey || (line.size() <= kLongestTitle && !line.ends_with('.')) ||
         is_rule(line) || line.ends_with('+') || line.ends_with('-') || line.ends_with('=') ||
         Command::parse(line) || std::ranges::count(line, ',') >= kFewestAmberColumns;
}

/// A job's output or a terminal's log may begin with ibstat and go on to what it is really about.
bool shows_other_evidence(const std::string& line) {
  return line.starts_with("# nThread") || line.starts_with("# Topology file") ||
         line.starts_with("switchguid=") || contains(line, "==(");
}

/// All that a tool printed is why it could not read its device.
bool is_only_an_error(const Prefix& prefix) {
  constexpr std::size_t kMaxLines = 12;
  const auto is_error = [](const std::string& line) {
    return is_mlxlink_error(line) || line.starts_with("Failed to open device");
  };
  const auto is_of_ibdiagnet = [](const std::string& line) { return line.starts_with("-I-"); };
  return prefix.is_last && prefix.lines.size() <= kMaxLines && std::ranges::any_of(prefix.lines, is_error) &&
         std::ranges::none_of(prefix.lines, is_of_ibdiagnet);
}

Match sniff_transcript(const Prefix& prefix) {
  const Match match = sniff_lines(prefix, shows_a_tool, is_like_tool_output);
  if (!match && is_only_an_error(prefix)) return kAsLastResort - 1;
  return match && std::ranges::any_of(prefix.lines, shows_other_evidence) ? kAsLastResort - 1 : match;
}

void read_transcript(input::Member& member, Sink& sink) {
  // People paste dmesg among the rest.
  logs::LogReader as_log(member.origin.name);
  topology::Reading reading(member.origin.name, as_log.tap(std::move(member.stream)));
  std::vector<Report> reports = Transcript(reading).read();
  reading.report_to(sink.problems);
  if (reports.empty() && sink.problems.empty() && member.origin.is_named)
    sink.problems.push_back({member.origin.name, "has no whole output of a host's tool"});
  as_log.add_if_any(sink);
  for (Report& report : reports) {
    report.chosen = sink.request.devices;
    report.has_place_in_time = member.origin.is_named;
  }
  sink.add([reports = std::move(reports)](Imported& imported) mutable {
    std::ranges::move(reports, std::back_inserter(imported.host_reports));
  });
}

void add_hosts(Imported& imported) {
  model::Evidence& evidence = imported.evidence;
  std::ranges::move(hosts_of(std::exchange(imported.host_reports, {}), evidence.problems),
                    std::back_inserter(evidence.hosts));
}

}  // namespace
}  // namespace fabscope::importers::host_tools

namespace fabscope::importers {

const Importer kHostTools{.name = "the output of a host's tools",
                          .kind = Kind::host,
                          .sniff = host_tools::sniff_transcript,
                          .read = host_tools::read_transcript,
                          .finish = host_tools::add_hosts};

}  // namespace fabscope::importers
