// Sweeping one host, or many.
#include <filesystem>
#include <future>
#include <set>

#include "base/os/interrupt.h"
#include "base/text/units.h"
#include "cli/local_host.h"
#include "cli/store/sources.h"
#include "collect/host/side_by_side.h"

namespace fabscope::cli {
namespace {

struct HostReading {
  /// Why recording of the host cannot begin with this reading. Later, the loss of an adapter is itself worth
  /// recording.
  [[nodiscard]] std::optional<model::Problem> flaw() const {
    const bool lacks_device = !host.chosen.empty() && !problems.empty();
    if (!host.adapters.empty() && !lacks_device) return std::nullopt;
    return problems.empty() ? model::Problem{host.source, "holds no RDMA device"} : problems.front();
  }

  model::Host host;
  std::vector<model::Problem> problems;
};

/// The store knows a folder again by this, from whichever folder the recorder is started.
std::string absolute_folder(const std::string& folder) {
  std::error_code ignored;
  const std::filesystem::path path = (std::filesystem::absolute(folder, ignored) / "").lexically_normal();
  return path.parent_path().string();
}

class OneHostSource final : public monitor::Source {
 public:
  OneHostSource(std::optional<std::string> sysfs, host::Scope scope)
      : sysfs_(std::move(sysfs)), scope_(std::move(scope)) {}

  [[nodiscard]] std::string kind() const override { return "host"; }

  Result<monitor::SweepResult> sweep(bool /*rediscover*/) override {
    const store::Moment moment = store::Moment::now();
    HostReading reading;
    reading.host = read_host(sysfs_, scope_, reading.problems);
    if (const auto flaw = reading.flaw(); !std::exchange(has_swept_, true) && flaw)
      return fail("{} {}", flaw->source, flaw->text);
    if (sysfs_) reading.host.source = absolute_folder(*sysfs_);
    snapshot_.emplace<store::Hosts>().read.push_back(std::move(reading.host));
    return monitor::SweepResult{&snapshot_, true, moment, std::move(reading.problems)};
  }

 private:
  std::optional<std::string> sysfs_;
  host::Scope scope_;
  store::InventorySnapshot snapshot_;
  bool has_swept_ = false;
};

/// The folders may be mounts from other machines, which can vanish or hang.
class ManyHostsSource final : public monitor::Source {
 public:
  ManyHostsSource(const std::vector<std::string>& folders, host::Scope scope) : scope_(std::move(scope)) {
    for (const std::string& folder : folders) trees_.push_back({folder});
  }

  [[nodiscard]] std::string kind() const override { return "host"; }

  Result<monitor::SweepResult> sweep(bool /*rediscover*/) override {
    monitor::SweepResult swept{&snapshot_, true, store::Moment::now()};
    store::Hosts& hosts = snapshot_.emplace<store::Hosts>();
    folder_by_name_.clear();
    for (std::span<Tree> rest(trees_); !rest.empty() && !interrupted();) {
      const std::span<Tree> batch = rest.first(std::min(rest.size(), kReadAtOnce));
      rest = rest.subspan(batch.size());
      const auto deadline = Clock::now() + kHostPatience;
      for (Tree& tree : batch) start_reading(tree, deadline);
      for (Tree& tree : batch) {
        if (std::optional<model::Host> host = finish_reading(tree, swept.problems)) {
          hosts.read.push_back(std::move(*host));
        } else {
          hosts.unreadable.push_back(tree.folder);
        }
      }
    }
    if (!hosts.read.empty() || swept.problems.empty()) return swept;
    return fail("none of the {} could be read: {}: {}", counted(trees_.size(), "host"),
                swept.problems.front().source, swept.problems.front().text);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Each host's adapters are read side by side too.
  static constexpr std::size_t kReadAtOnce = 8;
  /// Longer than the wait for an adapter's driver.
  static constexpr Duration kHostPatience = 5s;

  struct Tree {
    std::string folder;
    /// It outlasts its sweep if it hangs, and no other is begun until it ends.
    std::future<HostReading> reading;
    Clock::time_point deadline;
    bool was_ever_read = false;
  };

  void start_reading(Tree& tree, Clock::time_point deadline) const {
    if (tree.reading.valid() && tree.reading.wait_for(0s) != std::future_status::ready) return;
    tree.reading = host::start_detached([folder = tree.folder, scope = scope_] {
      HostReading reading;
      std::error_code not_a_folder;
      // That is how a mount point looks while nothing is mounted.
      if (std::filesystem::is_empty(folder, not_a_folder)) {
        reading.problems.push_back({folder, "is empty"});
      } else {
        reading.host = read_host(folder, scope, reading.problems);
      }
      return reading;
    });
    tree.deadline = deadline;
  }

  std::optional<model::Host> finish_reading(Tree& tree, std::vector<model::Problem>& problems) {
    const auto leave_out = [&](const std::string& why) {
      problems.push_back({tree.folder, why});
      return std::nullopt;
    };
    if (tree.reading.wait_until(tree.deadline) != std::future_status::ready)
      return leave_out("could not be read in " + readable(kHostPatience));
    HostReading reading = tree.reading.get();
    const bool is_missing = reading.host.at == Time();
    if (const auto flaw = reading.flaw(); flaw && (is_missing || !tree.was_ever_read))
      return leave_out(flaw->text);
    if (const auto& name = reading.host.name) {
      if (const auto [first, is_new] = folder_by_name_.emplace(*name, tree.folder); !is_new)
        return leave_out(fmt::format("is of the host {}, as {} is", *name, first->second));
    }
    for (model::Problem& problem : reading.problems) {
      if (problem.source != reading.host.source) problem.source.insert(0, tree.folder + ": ");
      problems.push_back(std::move(problem));
    }
    tree.was_ever_read = true;
    reading.host.source = tree.folder;
    return std::move(reading.host);
  }

  host::Scope scope_;
  std::vector<Tree> trees_;
  std::map<std::string, std::string> folder_by_name_;
  store::InventorySnapshot snapshot_;
};

}  // namespace

std::unique_ptr<monitor::Source> host_source(const std::vector<std::string>& sysfs,
                                             std::vector<DeviceChoice> devices) {
  const host::Scope scope{.devices = std::move(devices)};
  std::vector<std::string> folders;
  std::set<std::string> known;
  for (const std::string& given : sysfs) {
    if (std::string folder = absolute_folder(given); known.insert(folder).second)
      folders.push_back(std::move(folder));
  }
  if (folders.size() > 1) return std::make_unique<ManyHostsSource>(folders, scope);
  return std::make_unique<OneHostSource>(sysfs.empty() ? std::nullopt : std::optional(sysfs.front()), scope);
}

}  // namespace fabscope::cli
