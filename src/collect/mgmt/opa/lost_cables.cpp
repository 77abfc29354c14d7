// Cables that the PA's history has and the fabric lacks.
#include <set>

#include "collect/mgmt/opa/pa_history.h"
#include "collect/mgmt/opa/stream.h"

namespace fabscope::mgmt {
namespace {

using model::Fabric;
using model::PortRef;

class CableSearch {
 public:
  CableSearch(Images& images, Fabric& fabric) : images_(images), fabric_(fabric) {}

  /// Looks at images of doubling age, since each on the manager's disk takes it a while to load.
  Result<> run(const Image& newest) {
    // A cable that only the newest image has may have come after discovery.
    auto found = images_.find({newest.number, -1});
    Time later = newest.start;
    for (Duration age = std::clamp<Duration>(newest.interval, 1s, 1h); found && age < kLongestHistory;) {
      const std::optional<Image> image = *found;
      if (image && image->start < later) {
        if (deadline_.passed()) {
          note_cut(fabric_, later);
          return {};
        }
        if (Result<> done = look_at(*image, later); !done) return done;
        later = image->start;
      }
      age *= 2;
      found = images_.find(image_at(newest.start - age));
      // One time with no image may be a gap, but two are beyond the start.
      if (found && !*found && !image) return look_at_oldest(later, newest.start - later);
    }
    return found ? Result<>() : fail(found.error());
  }

  /// Bisects the history, for all the cables that were lost between the same two images at once.
  Result<> date() {
    for (std::size_t index = 0; index < lost_.size() && !deadline_.passed();) {
      const auto found = image_between(lost_[index].seen, lost_[index].missed);
      if (!found) return fail(found.error());
      const std::optional<Image>& image = *found;
      if (!image) {
        ++index;
      } else if (Result<> done = look_at(*image, lost_[index].missed); !done) {
        return done;
      }
    }
    return {};
  }

  /// The fabric with its lost cables. Nothing if there are none.
  std::optional<Fabric> finish() {
    if (lost_.empty()) return std::nullopt;
    Fabric before = fabric_;
    before.earlier = before.latest = {};
    // Without a time, it is taken for the earlier of the two views whatever the manager's clock says.
    before.subnets.front().seen_at.reset();
    for (const LostCable& cable : lost_) {
      const PortRef one = restore(before, cable.ends[0]);
      before.connect(one, restore(before, cable.ends[1]));
      for (const End& end : cable.ends) note_link_down(end, cable);
    }
    return before;
  }

 private:
  /// What a manager keeps by default. It logs an error for each time that it has no image of.
  static constexpr Duration kLongestHistory = 24h;

  struct End {
    Guid guid;
    unsigned number = 0;
    std::string description;
    bool is_switch = false;
  };

  struct LostCable {
    std::array<End, 2> ends;
    Time seen;    ///< the latest image known to have it
    Time missed;  ///< the earliest after that known to lack it
  };

  /// Where the doubling has overshot the start of the history, bisects for that.
  Result<> look_at_oldest(Time later, Duration age) {
    constexpr int kFinestPart = 16;
    std::optional<Image> oldest;
    Time reached = later;
    for (Duration step = age; step >= std::max<Duration>(age / kFinestPart, 1s) && !deadline_.passed();
         step /= 2) {
      const auto found = images_.find(image_at(reached - step));
      if (!found) return fail(found.error());
      const std::optional<Image>& image = *found;
      if (image && image->start < reached) oldest = image, reached = image->start;
    }
    return oldest ? look_at(*oldest, later) : Result<>();
  }

  [[nodiscard]] Result<std::optional<Image>> image_between(Time earlier, Time later) const {
    // Sweeps and their intervals are in whole seconds, so a time can fall between two images.
    const Time middle = earlier + ((later - earlier) / 2);
    for (const Time time : {middle, middle + 1s, later - 1s, later - 2s}) {
      if (time <= earlier) continue;
      auto found = images_.find(image_at(time));
      if (!found) return found;
      const std::optional<Image>& image = *found;
      if (image && image->start > earlier && image->start < later) return found;
    }
    return std::nullopt;
  }

  /// A port that has another cable now has been recabled on purpose.
  [[nodiscard]] bool is_vacant(const ImagePort& port) const {
    const auto at = port_in(fabric_, port.guid, port.number);
    return at ? !fabric_[*at].has_link()
              : !fabric_.find(port.guid) && port.number > 0 &&
                    port.number <= model::Node::kMaxInfinibandPorts;
  }

  /// `later` is the next image that has been looked at.
  Result<> look_at(const Image& image, Time later) {
    std::vector<ImagePort> ports;
    const auto keep = [&](const std::vector<ImagePort>& listed) {
      ports = listed;
      return Result<std::vector<std::size_t>>(std::vector<std::size_t>());
    };
    if (const auto reading = images_.read(image, {.choose = keep, .with_peers = true}); !reading)
      return fail(reading.error());

    std::set<Guid> switches;
    for (const ImagePort& port : ports) {
      if (port.number == 0) switches.insert(port.guid);
    }
    const auto end_of = [&](const ImagePort& port) {
      return End{port.guid, port.number, port.description, switches.contains(port.guid)};
    };
    for (const ImagePort& port : ports) {
      if (!port.peer) continue;
      const ImagePort& peer = ports[*port.peer];
      const std::pair key(port.guid, port.number);
      if (std::pair(peer.guid, peer.number) <= key || !is_vacant(port) || !is_vacant(peer)) continue;
      const auto [place, is_new] = places_.try_emplace(key, lost_.size());
      if (is_new) lost_.push_back({{end_of(port), end_of(peer)}, image.start, later});
      LostCable& cable = lost_[place->second];
      if (image.start < cable.missed) cable.seen = std::max(cable.seen, image.start);
    }
    for (LostCable& cable : lost_) {
      if (cable.seen < image.start) cable.missed = std::min(cable.missed, image.start);
    }
    return {};
  }

  static PortRef restore(Fabric& before, const End& end) {
    const auto known = before.find(end.guid);
    const model::NodeIndex node =
        known ? *known
              : before.add({.guid = end.guid,
                            .type = end.is_switch ? model::NodeType::switch_node : model::NodeType::adapter,
                            .description = end.description});
    std::vector<model::Port>& ports = before.nodes[node].ports;
    ports.resize(std::max<std::size_t>(ports.size(), end.number + 1));
    return {node, end.number};
  }

  /// The port's own log is more exact, where it has the link-down.
  void note_link_down(const End& end, const LostCable& cable) {
    const auto at = port_in(fabric_, end.guid, end.number);
    if (!at) return;
    auto& link_downs = fabric_.health[*at].link_downs;
    if (link_downs.empty() || link_downs.back().at < cable.seen)
      link_downs.push_back(
          {cable.missed, "the manager's sweep of " + readable(cable.seen) + " still had the link"});
  }

  Images& images_;
  Fabric& fabric_;
  Deadline deadline_{kSearchTimeLimit};
  std::vector<LostCable> lost_;
  std::map<std::pair<Guid, unsigned>, std::size_t> places_;  ///< in `lost_`, by the lower end
};

}  // namespace

Result<> recall_lost_cables(Images& images, const Image& newest, Fabric& fabric,
                            std::optional<Fabric>& before) {
  CableSearch search(images, fabric);
  Result<> done = search.run(newest);
  if (done) done = search.date();
  before = search.finish();
  return done;
}

}  // namespace fabscope::mgmt
