#include "store/write/writer.h"

#include <ctime>
#include <fstream>

#include "base/text/units.h"
#include "model/counters/catalogue.h"
#include "store/format/facts.h"
#include "store/format/snapshot_table.h"
#include "store/read/cursor.h"
#include "store/write/events.h"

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
  auto store = WritableStore::open(place);
  if (!store) return fail(store.error());
  const std::string held = text_fact((*store)->database(), "kind");
  if (!held.empty() && held != kind) return fail("holds the history of a {}, not of a {}", held, kind);
  return std::make_unique<Writer>(std::move(*store), retention);
}

Result<Writer::Stored> Writer::append(const InventorySnapshot& snapshot, bool rediscovered,
                                      const Moment& moment) {
  stored_ = {};
  const Result<> appended = database_.transact([&] {
    const bool is_fresh = !std::exchange(is_resumed_, true);
    if (is_fresh) resume();
    if (!has_started_)
      stored_.events.push_back({.kind = model::change::kStarted, .text = "recording started"});
    const bool rebooted = take_time(moment);
    if (rediscovered || is_fresh) take_snapshot(snapshot);
    take_image(image_of(snapshot),
               {sweep_.clock - sweep_.span, rebooted && std::holds_alternative<model::Host>(snapshot)});
    write_sweep(database_, sweep_);
    for (model::Event& event : stored_.events) {
      event.at = sweep_.time;
      write_event(database_, sweep_.id, event);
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

void Writer::resume() {
  retention_ = settle_retention(database_, choice_, stored_.remarks);
  store_->limit_log(retention_.max_bytes);
  columns_ = read_columns(database_);
  ports_ = read_ports(database_);
  cells_.assign(groups_for(ports_.size()) * kGroupPorts * columns_.size(), {});
  continuing_groups_ = 0;
  last_.reset();
  snapshot_.reset();
  const SweepId id = database_.number("SELECT max(id) FROM sweeps").value_or(0);
  const std::vector<SweepEntry> last = read_sweeps(database_, id, id);
  if (last.empty()) return;
  last_ = last.front();
  last_moment_ = {last.front().time, Duration(number_fact(database_, "uptime").value_or(0)),
                  text_fact(database_, "boot_id")};
  if (Result<InventorySnapshot> snapshot = read_snapshot(database_, id, "")) snapshot_ = std::move(*snapshot);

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
    stored_.events.push_back({.kind = model::change::kReboot, .text = "the recording machine was restarted"});
  } else if (const Duration step = by_wall - sweep_.span; std::chrono::abs(step) >= kMinStep) {
    stored_.events.push_back(
        {.kind = model::change::kClockStep,
         .text = fmt::format("the clock was set {} by {}", step < 0s ? "back" : "forward",
                             readable(std::chrono::abs(step)))});
  }
  return rebooted;
}

void Writer::take_snapshot(const InventorySnapshot& snapshot) {
  InventorySnapshot lasting = lasting_part(snapshot);
  std::vector<model::Event> changes;
  if (snapshot_ && snapshot_->index() == snapshot.index()) changes = changes_between(*snapshot_, lasting);
  if (!has_started_ || !snapshot_ || !changes.empty()) write_snapshot(database_, sweep_.id, lasting);
  std::ranges::move(changes, std::back_inserter(stored_.events));
  snapshot_ = std::move(lasting);
  take_ports(snapshot);
}

void Writer::take_ports(const InventorySnapshot& snapshot) {
  std::vector<PortEntry> seen = ports_of(snapshot);
  std::map<model::PortId, Slot> slots;
  for (Slot slot = 0; slot < ports_.size(); ++slot) slots.emplace(ports_[slot].id, slot);
  std::vector<Slot> slot_of;
  slot_of.reserve(seen.size());
  const std::size_t known = ports_.size();
  for (const PortEntry& port : seen) {
    const auto [found, is_new] = slots.emplace(port.id, static_cast<Slot>(ports_.size()));
    if (is_new) ports_.emplace_back();
    slot_of.push_back(found->second);
  }
  in_image_.assign(ports_.size(), std::nullopt);
  for (std::uint32_t index = 0; index < seen.size(); ++index) {
    PortEntry& port = seen[index];
    const Slot slot = slot_of[index];
    in_image_[slot] = index;
    port.peer = port.peer ? std::optional(slot_of[*port.peer]) : ports_[slot].peer;
    if (!port.bits_per_second) port.bits_per_second = ports_[slot].bits_per_second;
    if (slot < known && port == ports_[slot]) continue;
    write_port(database_, slot, port);
    ports_[slot] = std::move(port);
  }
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

void Writer::take_image(const Image& image, const Step& step) {
  const std::vector<std::size_t> column_of = take_counters(image.counters);
  const std::size_t columns = columns_.size();
  sweep_.ports = static_cast<Slot>(ports_.size());
  std::vector<Reading> readings(columns);
  std::vector<Cell> before;
  reset_.clear();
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
      advance(port, readings, step);
      if (std::ranges::any_of(port, [](const Cell& cell) { return cell.has(Cell::kReset); }))
        reset_.push_back(slot);
    }
    write_block(database_, BlockTier::recent, block_id(sweep_.id, group), cells, columns_, before);
  }
  continuing_groups_ = groups_for(ports_.size());
  if (!step.restarted) note_resets();
}

void Writer::note_resets() {
  constexpr std::size_t kMaxSingledOut = 16;
  if (reset_.size() > kMaxSingledOut) {
    return stored_.events.push_back({.kind = model::change::kCleared,
                                     .text = "counters were cleared on " + counted(reset_.size(), "port")});
  }
  for (const Slot slot : reset_)
    stored_.events.push_back({{},
                              model::change::kCleared,
                              ports_[slot].id,
                              std::nullopt,
                              "counters were cleared on " + ports_[slot].text()});
}

}  // namespace fabscope::store
