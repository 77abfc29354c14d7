// The PA's images: finding them, walking back through them, and reading many ports of one.
#pragma once

#include "collect/mgmt/sa/administrator.h"
#include "wire/opa/pa_records.h"

namespace fabscope::mgmt {

/// One sweep of the performance manager or, on its disk, several merged, with the time and totals of the
/// first.
struct Image {
  std::uint64_t number = 0;
  Time start;
  Duration interval{};
};

struct ImagePort {
  /// Nothing if the port was not read.
  [[nodiscard]] wire::MaybeView<wire::opa::kCounters> counters() const {
    return wire::View<wire::opa::kCounters>::of(record);
  }

  Guid guid;  ///< the node's
  std::string description;
  Lid lid;  ///< in this image
  unsigned number = 0;
  std::optional<std::size_t> peer;  ///< in the reading's ports, if links were asked for
  std::vector<std::uint8_t> record;
  /// Why the PA has no counters of the port: `kPortSilent`, `kPortSkipped` or `kNoPort`.
  std::uint16_t status = 0;
};

struct ImageReading {
  Image image;
  std::vector<ImagePort> ports;  ///< in the PA's order
  /// Replies that were missing or malformed, and what was wrong with the first.
  std::size_t bad_replies = 0;
  Error first_bad_reply;
};

struct PortChoice {
  std::string group = "All";
  /// The indexes of the group's ports that are wanted. All of them, if there is no function.
  std::function<Result<std::vector<std::size_t>>(const std::vector<ImagePort>&)> choose;
  /// Also reads the far end of each, where that is in the group.
  bool with_peers = false;
  /// The manager's own deltas over the image's interval, in place of totals.
  bool deltas = false;
};

/// For `PortChoice::choose`.
decltype(PortChoice::choose) choosing(std::function<bool(const ImagePort&)> is_wanted);

/// How long a search of the history that the user did not ask for may go on.
inline constexpr Duration kSearchTimeLimit = 5s;

class Images {
 public:
  explicit Images(const Administrator& pa) : pa_(pa) {}

  /// Nothing if the PA has no such image.
  [[nodiscard]] Result<std::optional<Image>> find(wire::ImageId id) const;

  /// Visits `first` and then each earlier image, until `visit` gives false or history ends. Fails if the
  /// manager discards the history that lies ahead.
  Result<> walk_back(const Image& first, const std::function<Result<bool>(const Image&)>& visit) const;

  /// Freezes the image for as long as that takes, and starts again if the lease expires. An image that has
  /// left memory gives the merged one that holds it, and fails if there is none.
  Result<ImageReading> read(const Image& image, const PortChoice& choice);

  /// True once `read` has shown it. Such an image does not change, and lasts for hours.
  [[nodiscard]] bool is_on_disk(const Image& image) const {
    return newest_on_disk_ && image.start <= *newest_on_disk_;
  }

 private:
  [[nodiscard]] Result<std::optional<Image>> before(const Image& image) const;
  /// Nothing if the image went away meanwhile.
  Result<std::optional<ImageReading>> try_read(const Image& image, const PortChoice& choice);

  Administrator pa_;
  std::optional<Time> newest_on_disk_;
};

/// The image that covers `time`.
wire::ImageId image_at(Time time);

}  // namespace fabscope::mgmt
