// make_store STORE: records modelled sweeps through the real writer, so that days take seconds.
//
// Each line of standard input is a JSON object, whose keys take effect in this order:
//   keep, merge_after, max_size   seconds and bytes, as for `record`; on the first line only
//   remote_time the times are a manager's, as on Omni-Path; on the first line only
//   kind        "host" opens, and so migrates, the store of a host; it can make no sweeps
//   counters    how many of the fabric's counters each port has (default 17)
//   fabric      files of topology and routes, or a cabling plan, which the next sweep discovers
//   time        what the wall clock shows at the next sweep, in seconds since 1970
//   pause       seconds that pass with no sweep
//   boot        a new name for the recording machine's boot
//   set         {"leaf03[7]": {"symbol_error": 5}}: totals; the port "*" is each one with a cable, and
//               one that has a name is "leaf1[Ethernet1/1]"
//   sweeps      how many to make, each `interval` seconds (default 10) before the next, with:
//     rise      as `set`: what each sweep adds
//     noise     the standard deviation of a delta, as a share of it
//     silent    the ports that do not answer
// At the end it prints the mean time that storing a sweep took, in seconds.
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "importers/topologies.h"
#include "model/naming.h"
#include "model/port_id.h"
#include "store/write/writer.h"
#include "topology/load.h"

namespace fabscope {
namespace {

using model::CounterInfo;
using model::PortRef;
using Json = nlohmann::json;
/// Of the catalogue's first rows, which are the counters of a fabric's ports.
using Totals = std::array<std::uint64_t, 32>;

template <typename Value>
Value sure(Result<Value> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

Duration seconds_at(const Json& step, const char* key, Duration otherwise) {
  if (!step.contains(key)) return otherwise;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(step[key].get<double>()));
}

class Model {
 public:
  Model(const std::string& path, const Json& first) {
    store::RetentionChoice choice;
    if (first.contains("keep")) choice.keep = seconds_at(first, "keep", {});
    if (first.contains("merge_after")) choice.merge_after = seconds_at(first, "merge_after", {});
    if (first.contains("max_size")) choice.max_bytes = first["max_size"].get<std::uint64_t>();
    writer_ = sure(store::Writer::open({path}, first.value("kind", "fabric"), choice));
    moment_.is_remote_time = first.value("remote_time", false);
  }

  void take(const Json& step) {
    counters_ = step.value("counters", counters_);
    if (step.contains("fabric")) discover(step["fabric"]);
    moment_.time = Time(seconds_at(step, "time", moment_.time.time_since_epoch()));
    pass(seconds_at(step, "pause", {}));
    moment_.boot_id = step.value("boot", moment_.boot_id);
    for (const Change& change : changes(step.value("set", Json::object()))) *change.total = change.amount;

    const std::vector<Change> deltas = changes(step.value("rise", Json::object()));
    const auto silent = step.value("silent", std::set<std::string>());
    const double noise = step.value("noise", 0.0);
    for (int left = step.value("sweeps", 0); left > 0; --left) {
      for (const Change& delta : deltas) *delta.total += noise > 0 ? with_noise(delta, noise) : delta.amount;
      sweep(silent);
      pass(seconds_at(step, "interval", 10s));
    }
  }

  [[nodiscard]] double mean_seconds() const { return in_seconds(storing_) / std::max(sweeps_, 1); }

 private:
  struct Cabled {
    PortRef port;
    std::string name;
    Totals* totals = nullptr;
  };

  struct Change {
    std::uint64_t* total = nullptr;
    std::uint64_t amount = 0;
    /// Data is counted in words.
    std::uint64_t unit = 1;
  };

  void pass(Duration time) {
    moment_.time += time;
    moment_.uptime += time;
  }

  void discover(const std::vector<std::string>& files) {
    topology::Contents contents;
    std::vector<model::Problem> problems;
    importers::read_topologies(files, contents, problems);
    std::optional<model::Fabric> found = topology::join(std::move(contents), problems);
    if (!found) throw std::runtime_error(problems.empty() ? "no topology" : problems.front().text);
    auto& fabric = snapshot_.emplace<model::Fabric>(std::move(*found));
    ports_.clear();
    for (const PortRef port : fabric.ports()) {
      if (!fabric[port].peer) continue;
      fabric[port].state = model::PortState::active;
      const model::PortId id = id_of(fabric, port);
      const std::string name =
          id.port_name.empty() ? named_port(fabric, port).text() : id.node_name + '[' + id.port_name + ']';
      ports_.push_back({port, name, &totals_[id]});
    }
    is_rediscovered_ = true;
  }

  std::vector<Change> changes(const Json& by_port) {
    std::vector<Change> found;
    for (const auto& [name, by_counter] : by_port.items()) {
      const std::size_t before = found.size();
      for (const Cabled& port : ports_) {
        if (name != "*" && name != port.name) continue;
        for (const auto& [key, amount] : by_counter.items()) {
          const CounterInfo* info = model::find_counter(key);
          if (info == nullptr) throw std::runtime_error("no counter is called " + key);
          found.push_back({&port.totals->at(static_cast<std::size_t>(info->counter)), amount,
                           info->unit == model::Unit::bytes ? 4U : 1U});
        }
      }
      if (found.size() == before) throw std::runtime_error("no cabled port is called " + name);
    }
    return found;
  }

  std::uint64_t with_noise(const Change& delta, double noise) {
    const double drawn = static_cast<double>(delta.amount) * std::max(1 + (noise * normal_(random_)), 0.0);
    return static_cast<std::uint64_t>(drawn) / delta.unit * delta.unit;
  }

  void sweep(const std::set<std::string>& silent) {
    auto& fabric = std::get<model::Fabric>(snapshot_);
    for (const Cabled& port : ports_) {
      model::PortCounters& counters = fabric.latest.add(port.port) = {};
      if (silent.contains(port.name)) continue;
      for (const CounterInfo& info : model::all_counters().first(counters_)) {
        // The counters of traffic have a form that is 64 bits wide.
        const std::uint64_t most = info.bits < 32 ? (1U << info.bits) - 1 : UINT64_MAX;
        const std::uint64_t total = port.totals->at(static_cast<std::size_t>(info.counter));
        counters.set(info.counter, std::min(total, most), total >= most);
      }
    }
    const auto start = std::chrono::steady_clock::now();
    const auto stored = sure(writer_->append(snapshot_, std::exchange(is_rediscovered_, false), moment_));
    storing_ += std::chrono::steady_clock::now() - start;
    ++sweeps_;
    for (const std::string& remark : stored.remarks) std::cerr << remark << '\n';
  }

  std::unique_ptr<store::Writer> writer_;
  store::InventorySnapshot snapshot_;
  store::Moment moment_{std::chrono::system_clock::now(), {}, "first"};
  std::size_t counters_ = 17;
  std::map<model::PortId, Totals> totals_;
  std::vector<Cabled> ports_;
  bool is_rediscovered_ = false;
  std::mt19937_64 random_{1};  // The same script makes the same store
  std::normal_distribution<double> normal_;
  Duration storing_{};
  int sweeps_ = 0;
};

}  // namespace
}  // namespace fabscope

int main(int count, char** arguments) try {
  if (count != 2) throw std::runtime_error("usage: make_store STORE < SCRIPT");
  std::optional<fabscope::Model> model;
  for (std::string line; std::getline(std::cin, line);) {
    const auto step = nlohmann::json::parse(line);
    (model ? *model : model.emplace(arguments[1], step)).take(step);
  }
  if (model) std::cout << model->mean_seconds() << '\n';
} catch (const std::exception& error) {
  std::cerr << "make_store: " << error.what() << '\n';
  return 1;
}
