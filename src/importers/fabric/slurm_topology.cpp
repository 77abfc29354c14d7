// Slurm's topology.conf for its tree and block plugins, and what `scontrol show topology` prints of either.
#include <filesystem>
#include <memory>
#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/formats.h"
#include "model/naming.h"

namespace fabscope::importers {
namespace {

namespace fs = std::filesystem;

/// By key in lower case.
using SlurmValues = std::map<std::string, std::string_view>;

Result<SlurmValues> slurm_values(std::string_view statement) {
  SlurmValues values;
  for (Scanner scanner(statement); !scanner.rest().empty();) {
    const std::string_view key = scanner.rest().substr(0, scanner.rest().find_first_of(" \t="));
    // The text is not quoted back, since an Include may name any file.
    if (!scanner.take(key) || !scanner.take("=")) return fail("expected only words such as Nodes=n[1-4]");
    const auto quoted = scanner.between('"', '"');
    const std::string_view value = quoted ? *quoted : scanner.word();
    if (value == "(null)") continue;
    if (!values.emplace(lower_case(key), value).second) return fail("a key is given twice");
  }
  return values;
}

/// The file that an Include line names.
std::optional<std::string_view> included_name(std::string_view statement) {
  Scanner scanner(statement);
  if (lower_case(scanner.word()) != "include") return std::nullopt;
  const std::string_view name = scanner.word();
  return !name.empty() && scanner.rest().empty() ? std::optional(name) : std::nullopt;
}

/// A line without its comment, and with the lines that its backslash continues it on.
std::optional<std::string> next_statement(Reading& reading) {
  std::string statement;
  while (const auto line = reading.next()) {
    statement += trimmed(line->substr(0, line->find('#')));
    if (!statement.ends_with('\\') || statement.size() >= Lines::kLongestLine) return statement;
    statement.pop_back();
  }
  return statement.empty() ? std::nullopt : std::optional(statement);
}

class SlurmReader {
 public:
  explicit SlurmReader(Reading& reading) : top_(reading), builder_(reading) {
    std::error_code unresolved;
    files_read_.insert(fs::canonical(reading.source(), unresolved));
  }

  std::optional<model::Fabric> read() {
    while (!is_full_) {
      Reading& reading = current();
      if (const auto statement = next_statement(reading)) {
        if (const Result<> added = add(*statement); !added && !is_full_)
          reading.reject(added.error().message);
      } else if (includes_.empty()) {
        break;
      } else {
        top_.adopt(reading);
        includes_.pop_back();
      }
    }
    if (!is_full_) finish();
    return builder_.fabric.nodes.empty() ? std::nullopt : std::optional(std::move(builder_.fabric));
  }

 private:
  static constexpr std::size_t kMaxIncludeDepth = 16;
  static constexpr std::size_t kMaxFiles = 1000;

  Reading& current() { return includes_.empty() ? top_ : *includes_.back(); }

  /// A relative name starts from the folder of the file that has the line.
  Result<> include(std::string_view name) {
    if (top_.is_in_archive) return fail("Include is not followed inside an archive; unpack it first");
    if (includes_.size() == kMaxIncludeDepth)
      return fail("Include goes more than {} files deep", kMaxIncludeDepth);
    if (files_read_.size() > kMaxFiles) return fail("more than {} are included", counted(kMaxFiles, "file"));
    const fs::path path = fs::path(current().source()).parent_path() / name;
    std::error_code error;
    const fs::path resolved = fs::canonical(path, error);
    if (error) return fail("cannot include {}: {}", path.string(), error.message());
    if (!fs::is_regular_file(resolved, error))
      return fail("cannot include {}: not a regular file", path.string());
    if (!files_read_.insert(resolved).second) return fail("{} is included a second time", path.string());
    // The files of /proc have no size either, and a read of one may wait for ever.
    if (fs::file_size(resolved, error) == 0) return {};
    Result<File> file = File::open(resolved);
    if (!file) return fail("{}: {}", path.string(), file.error().message);
    includes_.push_back(std::make_unique<Reading>(path.string(), Lines(std::move(*file))));
    return {};
  }

  Result<> add(std::string_view statement) {
    if (const auto name = included_name(statement)) return include(*name);
    const bool is_title =
        defined_.empty() && includes_.empty() && statement.find('=') == std::string_view::npos;
    if (statement.empty() || is_title || is_prompt_or_fence(statement)) return {};
    Result<SlurmValues> values = slurm_values(statement);
    if (!values) return fail(values.error());
    const bool is_block = values->contains("blockname");
    const std::string name((*values)[is_block ? "blockname" : "switchname"]);
    if (name.empty()) {
      // These say how blocks may be put together, which is nothing about the network.
      if (values->contains("blocksizes") || values->contains("aggregatedblock")) return {};
      return fail("a line needs SwitchName= or BlockName=");
    }
    // For an upper switch, scontrol prints the nodes of all the switches below it too.
    const bool has_switches = !(*values)["switches"].empty();
    if (!has_switches && !values->contains("nodes") && !is_block && !values->contains("level"))
      return fail("a switch needs Nodes= or Switches=");
    Result<> added = add_group(name, (*values)[has_switches ? "switches" : "nodes"], has_switches, is_block);
    if (added && has_switches && !(*values)["nodes"].empty())
      hosts_below_.emplace_back(name, (*values)["nodes"]);
    return added;
  }

  Result<> add_group(const std::string& name, std::string_view members, bool are_switches, bool is_block) {
    if (defined_.contains(name)) return fail("{} has been defined already", name);
    const auto children = members.empty() ? std::vector<std::string>() : expand_host_list(members);
    if (!children) return fail(children.error());
    if (are_switches && std::ranges::count(*children, name) > 0) return fail("{} is below itself", name);
    defined_.insert(name);
    if (is_block) blocks_.push_back(name);
    node_called(name, true);
    std::set<std::string_view> seen;
    for (const std::string& child : *children) {
      if (!is_full_ && seen.insert(child).second) connect(name, child, are_switches);
    }
    return {};
  }

  /// Slurm refuses a line that has hosts of its own beside its switches, and scontrol's output may be only a
  /// part. Either way the host is somewhere below that switch, and the switch that lists the fewest is the
  /// nearest.
  void add_hosts_without_leaf() {
    std::size_t names_left = 4 * model::Fabric::kMaxNodes;
    std::vector<std::pair<std::string_view, std::vector<std::string>>> groups;
    for (const auto& [name, list] : hosts_below_) {
      Result<std::vector<std::string>> hosts = expand_host_list(list);
      if (!hosts) top_.note(fmt::format("the nodes of {}: {}", name, hosts.error().message));
      if (!hosts) continue;
      if (hosts->size() > names_left) return top_.note("its upper switches list more than 2,000,000 nodes");
      names_left -= hosts->size();
      groups.emplace_back(name, std::move(*hosts));
    }
    std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.second.size(); });
    std::vector<std::string_view> strays;
    for (const auto& [name, hosts] : groups) {
      for (const std::string& host : hosts) {
        if (is_full_ || nodes_.contains({host, false})) continue;
        connect(std::string(name), host, false);
        strays.emplace_back(host);
      }
    }
    if (!strays.empty())
      top_.note(fmt::format(
                    "gives no leaf switch for {}, such as {}; each is put on the upper switch that lists it",
                    counted(strays.size(), "host"), strays.front()),
                false);
  }

  void finish() {
    if (builder_.fabric.nodes.empty()) return top_.note("names no switch or block of a Slurm topology");
    add_hosts_without_leaf();
    std::vector<std::string_view> undefined;
    for (const auto& [key, node] : nodes_) {
      if (key.second && !defined_.contains(key.first)) undefined.push_back(key.first);
    }
    if (!undefined.empty())
      top_.note(fmt::format("has no line for {} of the {} switches that it names, such as {}",
                            grouped(undefined.size()), grouped(undefined.size() + defined_.size()),
                            undefined.front()));
    if (blocks_.empty()) return;
    top_.note(
        "a block topology names no switches, so each block is taken as one, and the network between them as "
        "another",
        false);
    std::string top = "between-blocks";
    while (defined_.contains(top)) top += '_';
    for (const std::string& block : blocks_) {
      if (!is_full_ && blocks_.size() > 1) connect(top, block, true);
    }
  }

  void connect(const std::string& group, const std::string& member, bool is_switch) {
    const auto above = next_port(group, true);
    const auto below = above ? next_port(member, is_switch) : std::nullopt;
    if (above && below) builder_.connect(*above, *below);
    is_full_ = !below;
  }

  std::optional<model::NodeIndex> node_called(const std::string& name, bool is_switch) {
    if (const auto known = nodes_.find({name, is_switch}); known != nodes_.end()) return known->second;
    using enum model::NodeType;
    const auto node = builder_.add({.type = is_switch ? switch_node : adapter, .description = name});
    if (node) nodes_.emplace(std::pair(name, is_switch), *node);
    is_full_ = !node;
    return node;
  }

  /// A Slurm switch is a group of any size. Nothing once the file is past a limit.
  std::optional<model::PortRef> next_port(const std::string& name, bool is_switch) {
    const auto node = node_called(name, is_switch);
    if (!node) return std::nullopt;
    const model::PortRef port{*node, builder_.fabric.nodes[*node].port_count() + 1};
    if (!builder_.reach(port)) return std::nullopt;
    if (is_switch) builder_.fabric[port].has_made_up_number = true;
    return port;
  }

  Reading& top_;
  Builder builder_;
  std::vector<std::unique_ptr<Reading>> includes_;  ///< those being read, the innermost last
  std::set<fs::path> files_read_;
  std::map<std::pair<std::string, bool>, model::NodeIndex> nodes_;  ///< by name, and whether it is a switch
  std::set<std::string> defined_;
  std::vector<std::string> blocks_;
  std::vector<std::pair<std::string, std::string>> hosts_below_;  ///< upper switches, and their Nodes=
  bool is_full_ = false;
};

bool claims_slurm_topology(std::string_view text) {
  Scanner scanner(text);
  if (scanner.take("SwitchName") || scanner.take("BlockName")) return scanner.take("=");
  const auto name = included_name(text.substr(0, text.find('#')));
  return name && (text.starts_with("Include") || name->find_first_of("./") != std::string_view::npos);
}

void read_slurm_topology(Reading& reading, Contents& contents) {
  if (auto fabric = SlurmReader(reading).read()) contents.fabrics.push_back(std::move(*fabric));
}

/// Not an Include, which many other programs' files have too.
bool is_usual_in_slurm_topology(std::string_view line) {
  const Result<SlurmValues> values = slurm_values(trimmed(line.substr(0, line.find_first_of("#\\"))));
  return values &&
         (values->contains("nodes") || values->contains("switches") || values->contains("blocksizes"));
}

Match sniff_slurm_topology(const Prefix& prefix) {
  return sniff_lines(prefix, claims_slurm_topology, is_usual_in_slurm_topology);
}

}  // namespace

const Importer kSlurmTopology{"Slurm's topology", Kind::plan, sniff_slurm_topology,
                              fabric_text<read_slurm_topology>};

}  // namespace fabscope::importers
