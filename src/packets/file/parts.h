// Several capture files given together.
#pragma once

#include <functional>

#include "packets/file/reader.h"

namespace fabscope::packets {

/// The files that turned out to be captures, in the order of their first packets, since the names
/// of rotated parts neither sort (cap, cap1, cap10, cap2) nor start at the oldest.
class Parts {
 public:
  explicit Parts(const std::vector<std::string>& paths);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// Whether every packet is sure to have the same link type.
  [[nodiscard]] bool has_one_link_type() const { return one_link_type_; }

  /// False if any is a pipe.
  [[nodiscard]] bool can_be_read_again() const { return can_be_read_again_; }

  /// Gives `read` each file in turn, until it returns false or the user interrupts.
  void for_each(const std::function<bool(Reader&)>& read);

  /// What went wrong with any of the files so far.
  [[nodiscard]] const std::vector<model::Problem>& problems() const { return problems_; }
  /// False if any of them was unreadable, damaged or cut short.
  [[nodiscard]] bool were_whole() const;

 private:
  struct Part {
    std::string path;
    Time start;
    /// Kept open only if it cannot be opened again, so that thousands of parts need few descriptors.
    std::optional<Reader> reader;
  };

  std::optional<Reader> open(const std::string& path, bool& can_reopen);

  std::vector<Part> parts_;
  std::vector<model::Problem> problems_;
  bool one_link_type_ = true;
  bool can_be_read_again_ = true;
  bool was_cut_short_ = false;
};

}  // namespace fabscope::packets
