// Who got no answer from whom. Each time-out is an accusation by its reporter of its peer, and most who
// accuse are victims. The suspect is the one whom all accusations share.
#pragma once

#include "rules/logs/ending.h"

namespace fabscope::rules::logs {

/// Hosts go by their names, or else by their addresses.
struct Accusation {
  [[nodiscard]] bool involves(const std::string& host) const {
    return seen->host == host || peers.contains(host);
  }

  const Seen* seen = nullptr;
  /// One of them, where an old version does not say which.
  std::set<std::string> peers;
};

class Accusations {
 public:
  Accusations(const Job& job, const Ending& ending, const SeenList& timeouts);
  [[nodiscard]] bool has_reported(const std::string& host) const;
  /// Those that are in every accusation. Failing that, those for which every other accusation is of a victim
  /// that had already given up.
  [[nodiscard]] std::vector<std::string> suspects() const;
  /// Hosts with several partners each, and none in common, that between them are in every accusation.
  [[nodiscard]] std::vector<std::string> separate_suspects() const;
  /// Those that have a host of every accusation.
  [[nodiscard]] std::vector<model::NamedPort> common_switches(const model::Inventory& inventory) const;

  /// Sorted.
  std::vector<std::string> reporters;
  /// The launcher would have seen a peer die.
  bool is_witnessed;
  std::vector<Accusation> all;
  std::map<std::string, std::set<std::string>> partners;
  /// An address that no source names, and the reporter that must have it.
  std::optional<std::pair<std::string, std::string>> guessed;

 private:
  /// A host that is cut off hears from none of its peers, while all the others miss just that one.
  void name_address_by_its_role();
  /// A process ends after its own time-out, and one whole time-out later its other peers accuse it.
  void drop_late_ones();
  [[nodiscard]] bool explains_the_rest(const std::string& suspect) const;
};

}  // namespace fabscope::rules::logs
