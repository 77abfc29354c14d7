#include "collect/mgmt/opa/images.h"

#include "base/text/moment.h"
#include "collect/mgmt/opa/frozen_image.h"
#include "collect/mgmt/opa/image_reader.h"

namespace fabscope::mgmt {
namespace {

namespace pa_status = wire::opa::pa_status;

tl::unexpected<Error> discarded(const Image& image) {
  return fail("the manager discarded its image of {} before the walk was done with it",
              moment_text(image.start));
}

}  // namespace

wire::ImageId image_at(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  return {wire::opa::kImageByTime, 0,
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(seconds, 1, UINT32_MAX))};
}

decltype(PortChoice::choose) choosing(std::function<bool(const ImagePort&)> is_wanted) {
  return [is_wanted = std::move(is_wanted)](const std::vector<ImagePort>& ports) {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if (is_wanted(ports[index])) chosen.push_back(index);
    }
    return Result<std::vector<std::size_t>>(std::move(chosen));
  };
}

Result<std::optional<Image>> Images::find(wire::ImageId id) const {
  const Reply reply = pa_.ask(wire::Request(wire::opa::kImageInfo).where(id));
  // The second is what a step back from a manager's first sweep gives.
  if (reply.status == pa_status::kNoImage || (reply.status == pa_status::kBadField && id.offset < 0))
    return std::nullopt;
  if (reply.failure) return fail(*reply.failure);
  if (reply.records.size() != 1)
    return fail("the PA gave {} descriptions of one image", reply.records.size());
  const auto info = reply.records.views<wire::opa::kImage>().front();
  return Image{info.get<"image">(), time_from(info.get<"sweep_start">(), 0),
               std::chrono::seconds(info.get<"interval_seconds">())};
}

Result<std::optional<Image>> Images::before(const Image& image) const {
  // Where memory and disk meet, a step can lead to an image that is no older.
  constexpr std::int32_t kLongestStep = 64;
  for (std::int32_t step = 1; step <= kLongestStep; ++step) {
    auto earlier = find({image.number, -step});
    if (!earlier) return earlier;
    const std::optional<Image>& found = *earlier;
    if (found && found->start < image.start) return earlier;
    if (found) continue;
    // "No image" is the end of history only if it is not this image that the PA has forgotten.
    auto itself = find({image.number});
    if (!itself) return itself;
    if (!*itself) return discarded(image);
    // The PA only estimates where its memory ends on its disk, so that is also searched by time.
    auto by_time = find(image_at(image.start - 1s));
    if (!by_time) return by_time;
    const std::optional<Image>& covering = *by_time;
    return covering && covering->start < image.start ? covering : std::nullopt;
  }
  return fail("the images before that of {} are not older; was the manager's clock set back?",
              moment_text(image.start));
}

Result<> Images::walk_back(const Image& first, const std::function<Result<bool>(const Image&)>& visit) const {
  for (std::optional<Image> image = first; image;) {
    // An image may leave memory while it is visited, so the one before it is looked up first. On disk that
    // would make the manager load each image twice.
    const bool lasts = is_on_disk(*image);
    Result<std::optional<Image>> earlier = lasts ? std::nullopt : before(*image);
    const Result<bool> goes_on = visit(*image);
    if (!goes_on) return fail(goes_on.error());
    if (!*goes_on) break;
    if (lasts) earlier = before(*image);
    if (!earlier) return fail(earlier.error());
    image = *earlier;
  }
  return {};
}

Result<ImageReading> Images::read(const Image& image, const PortChoice& choice) {
  constexpr int kMaxLeases = 3;
  for (int lease = 0; lease < kMaxLeases; ++lease) {
    auto reading = try_read(image, choice);
    if (!reading) return fail(reading.error());
    if (std::optional<ImageReading>& whole = *reading) return std::move(*whole);
  }
  const auto still_there = find({image.number});
  if (still_there && !*still_there) return discarded(image);
  return fail("the lease on the image of {} expired {} times", moment_text(image.start), kMaxLeases);
}

Result<std::optional<ImageReading>> Images::try_read(const Image& image, const PortChoice& choice) {
  if (is_on_disk(image)) return read_image(pa_, image, choice);

  FrozenImage frozen(pa_, {image.number});
  if (frozen.reply().status == pa_status::kNoImage) return std::nullopt;
  // Other clients hold every slot. Each reply says which image it is of, so reading is still safe.
  if (frozen.reply().status == pa_status::kNoResources) return read_image(pa_, image, choice);
  const std::optional<std::uint64_t> number = frozen.number();
  if (!number) return fail(frozen.reply().failure.value_or(Error()));

  const auto held = find({*number});
  if (!held) return fail(held.error());
  const std::optional<Image>& actual = *held;
  if (!actual) return std::nullopt;
  // Freezing gives an image in memory a new number, and one on disk its own. That needs no lease, and the
  // PA serves it faster without one.
  if (*number == image.number || actual->start != image.start) {
    newest_on_disk_ = std::max(newest_on_disk_.value_or(Time()), actual->start);
    frozen.release();
  }
  return read_image(pa_, *actual, choice);
}

}  // namespace fabscope::mgmt
