// Several capture files given together.
#pragma once

#include <functional>

#include "input/member.h"
#include "packets/file/reader.h"

namespace fabscope::packets {

/// The files in the order of their first packets, since the names
/// of rotated parts neither sort (cap, cap1, cap10, cap2) nor start at the oldest.
class Parts {
 public:
  /// `problems` are those of finding the files.
  explicit Parts(std::span<const input::DeferredFile> files, std::vector<model::Problem> problems = {});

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
    input::DeferredFile file;
    Time start;
    /// Kept open only if it cannot be opened again, so that thousands of parts need few descriptors.
    std::optional<Reader> reader;
  };

  std::optional<Reader> open(const input::DeferredFile& file);

  std::vector<Part> parts_;
  std::vector<model::Problem> problems_;
  bool one_link_type_ = true;
  bool can_be_read_again_ = true;
  bool was_cut_short_ = false;
};

}  // namespace fabscope::packets
