// Reads one capture file of any format, around whatever damage it has.
#pragma once

#include <memory>
#include <span>

#include "base/result.h"
#include "input/stream.h"
#include "model/capture.h"
#include "packets/file/container.h"

namespace fabscope::packets {

class Reader {
 public:
  /// How far the reader looks for the next good record after damage.
  static constexpr std::size_t kLongestDamage = std::size_t{16} << 20;

  /// Fails, saying what the stream is instead, if it is not a capture.
  static Result<Reader> open(input::Stream input, std::string name);
  /// Through any compression.
  static Result<Reader> open(std::unique_ptr<input::Source> source, std::string name);

  /// The next packets, which live until the next call; none at the end. On a pipe it waits only
  /// while no whole packet has arrived.
  std::span<const Record> next();

  /// What `next` will give.
  std::span<const Record> peek();

  /// What went wrong so far.
  [[nodiscard]] std::vector<model::Problem> problems() const;
  /// Whether it ended within a record, or within compressed data.
  [[nodiscard]] bool was_cut_short() const { return ending_ && !ending_->loses_evidence; }

  [[nodiscard]] const Container& container() const { return *container_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  Reader(input::Stream input, std::unique_ptr<Container> container, std::string name)
      : input_(std::move(input)), container_(std::move(container)), name_(std::move(name)) {}

  void read_records();
  void skip_damage(const std::string& damage);
  bool at_record();
  void note_end();

  input::Stream input_;
  std::unique_ptr<Container> container_;
  std::string name_;
  std::vector<Record> records_;
  bool peeked_ = false;
  bool ended_ = false;
  std::uint64_t packets_ = 0;

  std::string first_damage_;
  std::uint64_t damaged_places_ = 0;
  std::uint64_t skipped_bytes_ = 0;
  std::optional<model::Problem> ending_;
};

}  // namespace fabscope::packets
