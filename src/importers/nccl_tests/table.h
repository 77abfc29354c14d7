// The table of one run, whose columns vary with the version, the collective and the options.
#pragma once

#include "importers/nccl_tests/lines.h"
#include "topology/reading.h"

namespace fabscope::importers::nccl {

class Table {
 public:
  /// Nothing unless the words are the row of column names.
  static std::optional<Table> with_header(Words words);

  /// Takes a row, or the rest of one that a log line broke in two. Other lines are passed over.
  void add(Words words, topology::Reading& reading);
  /// After the last line. In a run that did not finish, half a row is no damage.
  void end(bool has_finished, topology::Reading& reading);

  /// What the columns show the collective to be, for the versions that do not name it.
  [[nodiscard]] std::string_view collective() const { return collective_; }
  /// Of the largest size that has a row. Nothing if there is no row.
  [[nodiscard]] std::optional<std::uint64_t> largest_bytes() const { return largest_bytes_; }
  /// At that size: the faster of out-of-place and in-place, averaged over the rows of that size.
  [[nodiscard]] double bus_bytes_per_second() const;
  /// The line of the first row with wrong values.
  [[nodiscard]] std::optional<std::uint64_t> wrong_line() const { return wrong_line_; }
  [[nodiscard]] bool has_checked_values() const { return has_checked_values_; }

 private:
  /// The columns of the out-of-place or the in-place half, counted from the first `time`.
  struct Half {
    std::size_t bus_bandwidth = 0;
    std::size_t check = 0;
  };

  struct Row {
    std::uint64_t line = 0;
    std::uint64_t bytes = 0;
    /// Whether `count` is one rank's part of the size.
    bool is_split = false;
    bool reduces = false;
    bool has_root = false;
    std::vector<std::string> cells;
  };

  bool start_row(Words words, topology::Reading& reading);
  void add_cells(Words words);
  /// False if the row lacks its figures. `is_whole` is whether the run went on after it.
  bool use_row(bool is_whole);
  [[nodiscard]] std::string_view collective_of_row() const;

  std::vector<Half> halves_;
  bool has_root_column_ = false;
  bool has_operation_column_ = false;
  /// Older versions print the largest deviation instead, which rounding alone makes more than zero.
  bool counts_wrong_values_ = false;
  /// The one being read. Its line is zero if there is none.
  Row row_;

  std::string_view collective_;
  std::optional<std::uint64_t> largest_bytes_;
  double sum_of_rates_ = 0;
  double rows_of_largest_ = 0;
  std::optional<std::uint64_t> wrong_line_;
  bool has_checked_values_ = false;
};

}  // namespace fabscope::importers::nccl
