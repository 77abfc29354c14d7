#include "store/write/writer.h"

#include <ctime>
#include <fstream>

#include "base/text/units.h"
#include "model/counters/catalogue.h"
#include "model/series.h"
#include "store/format/facts.h"
#include "store/format/module_readings.h"
#include "store/format/schema.h"
#include "store/format/snapshot_table.h"
#include "store/read/cursor.h"
#include "store/write/fabric_events.h"

namespace fabscope::store {

Moment Moment::now() {
  static const std::string kBootId = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }();
  timespec uptime{};
  std::ignore = clock_gettime(CLOCK_BOOTTIME, &uptime);  // It fails only for a clock that does not exist.
  return {std::chrono::system_clock::now(), std::chrono::seconds(uptime.tv_sec) + Duration(uptime.tv_nsec),
          kBootId};
}

Result<std::unique_ptr<Writer>> Writer::open(const Location& place, const std::string& kind,
                                             const RetentionChoice& retention) {
  auto store = WritableStore::open(place, kind);
  if (!store) return fail(store.error());
  return std::make_unique<Writer>(std::move(*store), retention);
}

Result<Writer::Stored> Writer::append(const InventorySnapshot& snapshot, bool rediscovered,
                                      const Moment& moment) {
  stored_ = {};
  events_.clear();
  const Result<> appended = database_.transact([&] {
    const bool is_fresh = !std::exchange(is_resumed_, true);
    if (is_fresh) resume();
    if (!has_started_) add_event({.kind = model::change::kStarted, .text = "recording started"});
    const bool rebooted = take_time(moment);
    std::optional<HostId> restarted;
    if (const auto* hosts = std::get_if<Hosts>(&snapshot)) {
      restarted = take_hosts(*hosts, rebooted);
    } else if (rediscovered || is_fresh) {
      take_fabric(std::get<model::Fabric>(snapshot));
    }
    if (const auto* fabric = std::get_if<model::Fabric>(&snapshot)) write_module_readings(database_, *fabric);
    take_image(image_of(snapshot), restarted);
    write_sweep(database_, sweep_);
    for (StoredEvent& stored : events_) {
      stored.sweep = sweep_.id;
      stored.event.at = sweep_.time;
      if (stored.event.kind == model::change::kReboot) stored.host_id = restarted.value_or(kNoHost);
      write_event(database_, stored);
      stored_.events.push_back(std::move(stored.event));
    }
    set_fact(database_, "kind", kind_of(snapshot));
    set_fact(database_, "boot_id", moment.boot_id);
    set_fact(database_, "uptime", moment.uptime);
  });
  if (!appended) {
    is_resumed_ = false;
    return fail(appended.error());
  }
  has_started_ = true;
  last_ = sweep_;
  last_moment_ = moment;
  stored_.sweep = sweep_.id;

  const Result<> tended = database_.transact([&] {
    std::ranges::move(compactor_.run(sweep_, columns_, retention_), std::back_inserter(stored_.remarks));
    stored_.store_bytes = bytes_in_use(database_);
  });
  if (!tended) {
    compactor_.start_over();
    stored_.remarks.push_back("old sweeps could not be tidied: " + tended.error().message);
  }
  return std::move(stored_);
}

RetentionChoice Writer::retention() const {
  return has_started_ ? RetentionChoice{retention_.keep, retention_.merge_after, retention_.max_bytes}
                      : choice_;
}

void Writer::add_event(model::Event event, HostId host) { events_.push_back({0, std::move(event), host}); }

void Writer::resume() {
  if (store_->was_migrated() && !has_started_)
    stored_.remarks.push_back(fmt::format(
        "was migrated to version {} of the format, which older releases cannot read", kFormatVersion));
  retention_ = settle_retention(database_, choice_, stored_.remarks);
  store_->limit_log(retention_.max_bytes);
  columns_ = read_columns(database_);
  ports_ = read_ports(database_);
  cells_.assign(groups_for(ports_.size()) * kGroupPorts * columns_.size(), {});
  continuing_groups_ = 0;
  last_.reset();
  fabric_.reset();
  roster_ = std::make_unique<HostRoster>(database_);
  const SweepId id = database_.number("SELECT max(id) FROM sweeps").value_or(0);
  const std::vector<SweepEntry> last = read_sweeps(database_, id, id);
  if (last.empty()) return;
  last_ = last.front();
  last_moment_ = {last.front().time, Duration(number_fact(database_, "uptime").value_or(0)),
                  text_fact(database_, "boot_id")};
  if (Result<model::Fabric> fabric = read_fabric_snapshot(database_, id, "")) fabric_ = std::move(*fabric);

  Damage damage;
  for (Group group = 0; group < groups_for(ports_.size()); ++group) {
    Cursor cursor(database_, group, columns_.size(), damage);
    cursor.move_to(last.front());
    std::ranges::copy(cursor.cells(), &cells_[group * cursor.cells().size()]);
  }
  if (const auto text = damage.text()) stored_.remarks.push_back(*text);
}

/// A boot with a wrong clock leaves sweeps of another year, so this counts from the latest that `time` can
/// follow. Its limit keeps many such boots from using up the store's clock.
Duration Writer::downtime_until(Time time) {
  constexpr Duration kLongest = std::chrono::years(2);
  const auto before = database_.number("SELECT max(time) FROM sweeps WHERE time BETWEEN 0 AND ?", time);
  return before ? std::min(elapsed(Time(Duration(*before)), time), kLongest) : Duration::zero();
}

bool Writer::take_time(const Moment& moment) {
  constexpr Duration kMinStep = 2s;
  // A remote time is that of the other machine's last sweep, which may be some minutes old.
  constexpr Duration kRemoteLag = 5min;
  sweep_ = {.time = moment.time};
  if (!last_) return false;
  const bool rebooted = moment.boot_id != last_moment_.boot_id;
  const Duration by_wall = moment.time - last_moment_.time;
  const Duration by_uptime =
      rebooted ? Duration::zero() : std::max(moment.uptime - last_moment_.uptime, Duration::zero());
  sweep_.id = last_->id + 1;
  sweep_.span = moment.is_remote_time ? std::max(by_wall, Duration::zero()) : by_uptime;
  if (rebooted || sweep_.span > by_uptime + kRemoteLag) {
    sweep_.span = downtime_until(moment.time);
    note_unverified_time(database_, sweep_.id, sweep_.span - by_uptime);
  }
  sweep_.clock = last_->clock;
  accumulate(sweep_.clock, sweep_.span);
  if (moment.is_remote_time) return false;
  if (rebooted) {
    add_event({.kind = model::change::kReboot, .text = "the recording machine was restarted"});
  } else if (const Duration step = by_wall - sweep_.span; std::chrono::abs(step) >= kMinStep) {
    add_event({.kind = model::change::kClockStep,
               .text = fmt::format("the clock was set {} by {}", step < 0s ? "back" : "forward",
                                   readable(std::chrono::abs(step)))});
  }
  return rebooted;
}

void Writer::take_fabric(const model::Fabric& fabric) {
  model::Fabric lasting = without_counters(fabric);
  std::vector<model::Event> changes;
  if (fabric_) changes = fabric_changes(*fabric_, lasting);
  if (!has_started_ || !fabric_ || !changes.empty()) write_fabric_snapshot(database_, sweep_.id, lasting);
  for (model::Event& event : changes) {
    forget_module_readings(database_, event);
    add_event(std::move(event));
  }
  fabric_ = std::move(lasting);
  take_ports(ports_of(fabric));
}

std::optional<HostId> Writer::take_hosts(const Hosts& hosts, bool rebooted) {
  const std::vector<HostId> ids = roster_->take(hosts, sweep_.id, events_);
  std::vector<PortEntry> ports;
  for (std::size_t index = 0; index < ids.size(); ++index)
    std::ranges::move(ports_of(hosts.read[index], ids[index]), std::back_inserter(ports));
  take_ports(std::move(ports));
  // A host that is recorded alone is taken to be the recording machine.
  const bool is_recorder =
      hosts.size() == 1 && ids.size() == 1 && (*roster_)[ids[0]].was_read_by(sweep_.id - 1);
  return rebooted && is_recorder ? std::optional(ids[0]) : std::nullopt;
}

void Writer::take_ports(std::vector<PortEntry> seen) {
  std::map<std::pair<HostId, model::PortId>, Slot> slots;
  for (Slot slot = 0; slot < ports_.size(); ++slot)
    slots.emplace(std::pair(ports_[slot].host_id, ports_[slot].id), slot);
  std::vector<Slot> slot_of;
  slot_of.reserve(seen.size());
  const std::size_t known = ports_.size();
  for (const PortEntry& port : seen) {
    const auto [found, is_new] =
        slots.emplace(std::pair(port.host_id, port.id), static_cast<Slot>(ports_.size()));
    if (is_new) ports_.emplace_back();
    slot_of.push_back(found->second);
  }
  in_image_.assign(ports_.size(), std::nullopt);
  std::vector<std::string> duplicates;
  for (std::uint32_t index = 0; index < seen.size(); ++index) {
    PortEntry& port = seen[index];
    const Slot slot = slot_of[index];
    if (in_image_[slot]) {
      duplicates.push_back(short_text(port));
      continue;
    }
    in_image_[slot] = index;
    port.peer = port.peer ? std::optional(slot_of[*port.peer]) : ports_[slot].peer;
    if (!port.bits_per_second) port.bits_per_second = ports_[slot].bits_per_second;
    if (slot < known && is_same_row(port, ports_[slot])) continue;
    write_port(database_, slot, port);
    ports_[slot] = std::move(port);
  }
  if (!duplicates.empty())
    stored_.remarks.push_back(
        fmt::format("leaves out {} with the same name as another and no GUID, such as {}",
                    counted(duplicates.size(), "port"), duplicates.front()));
  // A LID stands for the node that has it now.
  for (Slot slot = 0; slot < known; ++slot) {
    if (!in_image_[slot] && std::exchange(ports_[slot].lid, {})) write_port(database_, slot, ports_[slot]);
  }
  cells_.resize(groups_for(ports_.size()) * kGroupPorts * columns_.size());
}

std::vector<std::size_t> Writer::take_counters(const std::vector<std::string>& names) {
  const std::size_t known = columns_.size();
  std::vector<std::size_t> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) {
    const auto column =
        static_cast<std::size_t>(std::ranges::find(columns_, name, &Column::name) - columns_.begin());
    columns.push_back(column % kMaxColumns);
    if (column == kMaxColumns) {
      stored_.remarks.push_back(fmt::format("has no room for more than {} counters", kMaxColumns - 1));
    } else if (column == columns_.size()) {
      write_column(database_, column, columns_.emplace_back(Column{name, model::is_error(name)}));
    }
  }
  if (columns_.size() == known) return columns;
  std::vector<Cell> wider(cells_.size() / known * columns_.size());
  for (std::size_t port = 0; port < cells_.size() / known; ++port)
    std::copy_n(&cells_[port * known], known, &wider[port * columns_.size()]);
  cells_ = std::move(wider);
  return columns;
}

void Writer::take_image(const Image& image, std::optional<HostId> restarted) {
  const std::vector<std::size_t> column_of = take_counters(image.counters);
  const std::size_t columns = columns_.size();
  sweep_.ports = static_cast<Slot>(ports_.size());
  std::vector<Reading> readings(columns);
  std::vector<Cell> before;
  std::map<HostId, std::vector<Slot>> reset;
  for (Group group = 0; group < groups_for(ports_.size()); ++group) {
    const std::span<Cell> cells =
        std::span(cells_).subspan(group * kGroupPorts * columns, kGroupPorts * columns);
    const bool continues = group < continuing_groups_ && first_sealed_with(group, sweep_.id) != sweep_.id;
    before.assign(cells.begin(), continues ? cells.end() : cells.begin());
    for (Slot slot = group * kGroupPorts;
         slot < std::min<std::size_t>((group + 1) * kGroupPorts, ports_.size()); ++slot) {
      const std::optional<std::uint32_t> index = in_image_[slot];
      for (std::size_t counter = 0; counter < column_of.size(); ++counter)
        readings[column_of[counter]] =
            index ? image.readings[(*index * column_of.size()) + counter] : Reading{};
      const std::span<Cell> port = cells.subspan((slot % kGroupPorts) * columns, columns);
      const Step step{sweep_.clock - sweep_.span, restarted && ports_[slot].host_id == *restarted};
      advance(port, readings, step);
      if (!step.restarted &&
          std::ranges::any_of(port, [](const Cell& cell) { return cell.has(Cell::kReset); }))
        reset[ports_[slot].host_id].push_back(slot);
    }
    write_block(database_, BlockTier::recent, block_id(sweep_.id, group), cells, columns_, before);
  }
  continuing_groups_ = groups_for(ports_.size());
  note_resets(reset);
}

void Writer::note_resets(const std::map<HostId, std::vector<Slot>>& reset) {
  constexpr std::size_t kMaxSingledOut = 16;
  for (const auto& [host, slots] : reset) {
    const std::string name = roster_->prefix(host);
    if (slots.size() > kMaxSingledOut) {
      add_event({.kind = model::change::kCleared,
                 .text = "counters were cleared on " + counted(slots.size(), name + "port")},
                host);
      continue;
    }
    for (const Slot slot : slots)
      add_event({.kind = model::change::kCleared,
                 .port = ports_[slot].id,
                 .text = "counters were cleared on " + name + short_text(ports_[slot])},
                host);
  }
}

}  // namespace fabscope::store
