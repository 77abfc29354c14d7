// What the packets between two ranks cross, as exactly as the evidence allows.
#pragma once

#include <map>

#include "model/mesh.h"
#include "topology/paths/layout.h"

namespace fabscope::topology {

/// Twice the index of a link, plus 1 if it is crossed backwards. A rank's own link runs from its host.
using Hop = std::uint32_t;

/// Borrows the fabric.
class Paths {
 public:
  enum class Knowledge : std::uint8_t {
    hosts,     ///< each rank's own link, and nothing between
    topology,  ///< groups of cables, of which a packet takes any one
    routes,
  };

  struct Link {
    /// First ends. None for a rank that the fabric lacks, and several for a group.
    std::vector<model::PortRef> cables;
    /// The first of the ranks whose own link this is.
    std::optional<std::uint32_t> rank;
    /// Those that everything on this link goes through.
    std::vector<model::NodeIndex> switches;
  };

  struct PathSummary {
    /// False if the tables or the cables do not lead there.
    bool exists = true;
    /// In cables. Zero if it is not known.
    unsigned length = 0;
  };

  /// `fabric` may be null.
  Paths(const model::Fabric* fabric, std::span<const model::MeshRank> ranks);

  [[nodiscard]] Knowledge knowledge() const { return knowledge_; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  [[nodiscard]] std::uint32_t rank_count() const { return static_cast<std::uint32_t>(endpoints_.size()); }
  /// Ranks that test the same port have the same link.
  [[nodiscard]] std::uint32_t link_of(std::uint32_t rank) const { return endpoints_[rank].link; }
  [[nodiscard]] bool is_placed(std::uint32_t rank) const { return endpoints_[rank].port.has_value(); }
  /// Whether it is a whole host with several cables. Those are one link, which lists none of them.
  [[nodiscard]] bool has_rails(std::uint32_t rank) const { return !endpoints_[rank].rails.empty(); }

  /// Appends the hops, from the sender's own link to the receiver's. Between hosts with rails, they are those
  /// of every rail that both have.
  PathSummary between(std::uint32_t from, std::uint32_t to, std::vector<Hop>& hops) const;
  /// The same for there and back.
  PathSummary round_trip(std::uint32_t one, std::uint32_t other, std::vector<Hop>& hops) const;

  /// A rank that `rank` can reach, and perhaps itself, chosen by a random number. Each distance is equally
  /// likely, since it takes near pairs as well as far ones to tell the tiers apart.
  [[nodiscard]] std::uint32_t partner(std::uint32_t rank, std::uint64_t draw) const;

 private:
  struct Attachment {
    std::optional<model::PortRef> port;
    std::optional<std::uint32_t> leaf;
  };

  struct Endpoint : Attachment {
    std::uint32_t link = 0;
    std::map<std::string, Attachment> rails;
  };

  void place_ranks(std::span<const model::MeshRank> ranks);
  void lay_out(const model::Fabric& fabric);
  /// Appends the hops between the first switch and the last.
  PathSummary cross(const Attachment& sender, const Attachment& receiver, std::vector<Hop>& hops) const;
  void link_cables(const model::Fabric& fabric);
  void link_groups(const Layout& layout);

  const model::Fabric* fabric_;
  Knowledge knowledge_ = Knowledge::hosts;
  std::vector<Link> links_;
  std::vector<Endpoint> endpoints_;
  std::uint32_t own_links_ = 0;  ///< which come first
  std::optional<Layout> layout_;
  std::vector<std::vector<std::uint32_t>> leaf_ranks_;
  /// For each leaf, the leaves at each distance that has any.
  std::vector<std::vector<std::vector<std::uint32_t>>> leaves_by_distance_;
  std::vector<std::vector<Hop>> exits_;  ///< by switch and port
};

}  // namespace fabscope::topology
