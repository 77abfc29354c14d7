// The options of `query` that choose records.
#pragma once

#include <map>

#include "cli/key_option.h"
#include "collect/mgmt/sa/session.h"

namespace fabscope::cli {

class QuerySelectors {
 public:
  void add_to(std::vector<Option>& options);

  [[nodiscard]] bool names_a_vf() const { return given_.contains("--vf"); }
  [[nodiscard]] bool has_key_file() const { return key_.has_file(); }

  /// With everything that needs no look-up. An error is bad usage.
  [[nodiscard]] Result<wire::Request> request(const wire::RecordType& type, std::string_view type_name,
                                              const mgmt::Session& session) const;
  /// Adds the nodes, and the local port as the start of a path that has none.
  [[nodiscard]] Result<> add_nodes(wire::Request& request, const mgmt::Session& session) const;

  /// A node, which the SA has yet to turn into a LID.
  struct NodeName {
    std::string text;
  };
  using Value = std::variant<std::uint64_t, std::vector<std::uint8_t>, NodeName>;
  struct ParsedSelector {
    wire::By by;
    Value value;
  };

 private:
  [[nodiscard]] bool has(wire::By by) const;
  [[nodiscard]] Result<> check_required(const wire::RecordType& type, std::string_view type_name,
                                        bool in_band) const;
  [[nodiscard]] Result<> add_image(wire::Request& request, std::string_view type_name) const;

  std::map<std::string, ParsedSelector> given_;  ///< by option
  std::optional<std::uint64_t> image_;
  std::optional<Time> at_;
  std::uint32_t back_ = 0;
  bool deltas_ = false;
  KeyOption key_{kSmKey};
};

}  // namespace fabscope::cli
