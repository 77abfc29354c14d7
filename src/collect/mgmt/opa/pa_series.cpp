#include "collect/mgmt/opa/pa_series.h"

#include <set>

#include "base/text/units.h"
#include "collect/mgmt/opa/stream.h"
#include "collect/mgmt/sa/decode.h"
#include "model/naming.h"

namespace fabscope::mgmt {
namespace {

/// Past this, images on the manager's disk are read on the way forward, which makes it load each twice.
constexpr std::size_t kMaxHeldBytes = std::size_t{16} << 20;

class SeriesReader {
 public:
  SeriesReader(const Administrator& pa, const SeriesRange& range, const PortChoice& choice,
               std::span<const model::SeriesCounter> counters, ReadingLosses& losses)
      : images_(pa), range_(range), choice_(choice), losses_(losses) {
    for (const model::SeriesCounter& counter : counters)
      fields_.push_back(&wire::opa::kCounters[counter.key]);
  }

  /// Reads all images in the manager's memory, which it will soon reuse, and may only list the rest.
  Result<> walk() {
    auto first = range_.until ? images_.find(image_at(*range_.until)) : std::nullopt;
    if (first && !*first) first = images_.find({});
    if (!first) return fail(first.error());
    const std::optional<Image>& image = *first;
    if (!image) return fail("the performance manager has made no sweep yet");
    return images_.walk_back(*image, [this](const Image& each) { return visit(each); });
  }

  Result<> give(const SampleTaker& take) {
    bool is_oldest = true;
    const auto pass_on = [&](const model::CounterSample& sample) {
      const bool is_baseline = std::exchange(is_oldest, false) && range_.with_baseline;
      if (is_baseline) {
        for (const model::CounterSample& earlier : last_readings_before(sample)) take(earlier, true);
      }
      take(sample, is_baseline);
    };
    Result<> outcome;
    std::ranges::reverse(listed_);
    std::ranges::reverse(held_);
    for (const Image& image : listed_) {
      const Result<model::CounterSample> sample = read(image);
      if (!sample) {
        outcome = fail(sample.error());
        break;
      }
      pass_on(*sample);
    }
    for (const model::CounterSample& sample : held_) pass_on(sample);
    return outcome;
  }

 private:
  using PortKey = std::pair<Guid, unsigned>;

  static std::set<PortKey> ports_read_in(const model::CounterSample& sample) {
    std::set<PortKey> ports;
    for (const auto& [port, totals, peer] : sample.readings) {
      if (!totals.empty() && totals.front()) ports.emplace(port.guid, port.number.value_or(0));
    }
    return ports;
  }

  /// Of the ports that were away when the range began, oldest first.
  std::vector<model::CounterSample> last_readings_before(const model::CounterSample& baseline) {
    if (!baseline_) return {};
    std::set<PortKey> away;
    for (const model::CounterSample& sample : held_) away.merge(ports_read_in(sample));
    for (const PortKey& port : ports_read_in(baseline)) away.erase(port);
    if (away.empty()) return {};

    const PortChoice choice{choice_.group, choosing([&](const ImagePort& port) {
                              return away.contains({port.guid, port.number});
                            })};
    std::vector<model::CounterSample> found;
    const Deadline deadline(kSearchTimeLimit);
    const Result<> walked = images_.walk_back(*baseline_, [&](const Image& image) -> Result<bool> {
      if (image.start >= baseline.time) return true;
      Result<ImageReading> reading = images_.read(image, choice);
      if (!reading) return fail(reading.error());
      found.push_back(sample_of(*reading));
      for (const PortKey& port : ports_read_in(found.back())) away.erase(port);
      return !away.empty() && !deadline.passed();
    });
    if (!walked || deadline.passed()) losses_.count_unsought(away.size());
    std::ranges::reverse(found);
    return found;
  }

  Result<model::CounterSample> read(const Image& image) {
    Result<ImageReading> reading = images_.read(image, choice_);
    if (!reading) return fail(reading.error());
    losses_.count(*reading);
    return sample_of(*reading);
  }

  [[nodiscard]] model::CounterSample sample_of(ImageReading& reading) const {
    model::CounterSample sample{reading.image.start};
    for (ImagePort& port : reading.ports) {
      model::SeriesValues totals(fields_.size());
      for (std::size_t index = 0; port.counters() && index < totals.size(); ++index)
        totals[index] = scaled_number(*fields_[index], port.record);
      // The PA does not say which nodes are adapters, but their naming service does.
      auto host = port.description.find(" hfi") != std::string::npos ? model::host_in(port.description)
                                                                     : std::nullopt;
      sample.readings.push_back({{.description = std::move(port.description),
                                  .guid = port.guid,
                                  .number = port.number,
                                  .host = std::move(host)},
                                 std::move(totals),
                                 port.peer});
    }
    return sample;
  }

  Result<bool> visit(const Image& image) {
    if (range_.until && image.start > *range_.until) return true;
    std::optional<model::CounterSample> sample;
    if (!images_.is_on_disk(image) || (held_bytes_ < kMaxHeldBytes && listed_.empty())) {
      Result<model::CounterSample> fresh = read(image);
      if (!fresh) return fail(fresh.error());
      sample = std::move(*fresh);
    }
    const Time time = sample ? sample->time : image.start;
    // One that left memory meanwhile has come as the merged image that holds it, which the walk meets again.
    if (oldest_ && time >= *oldest_) return true;

    const bool is_baseline =
        (range_.since && time < *range_.since) || range_.last == held_.size() + listed_.size();
    if (is_baseline && !range_.with_baseline) return false;
    oldest_ = time;
    if (is_baseline) baseline_ = image;
    if (sample) {
      held_bytes_ += sample->readings.size() * (sizeof(model::CounterSample::Reading) +
                                                (fields_.size() * sizeof(model::SeriesValues::value_type)));
      held_.push_back(std::move(*sample));
    } else {
      listed_.push_back(image);
    }
    return !is_baseline && (range_.with_baseline || range_.last != held_.size() + listed_.size());
  }

  Images images_;
  const SeriesRange& range_;
  const PortChoice& choice_;
  ReadingLosses& losses_;
  std::vector<const wire::Field*> fields_;
  std::optional<Time> oldest_;
  std::optional<Image> baseline_;  ///< nothing if the history begins within the range
  std::size_t held_bytes_ = 0;
  /// Both newest first, and all of the first newer than the second.
  std::vector<model::CounterSample> held_;
  std::vector<Image> listed_;
};

}  // namespace

std::vector<model::SeriesCounter> pa_counters() {
  std::vector<model::SeriesCounter> counters;
  counters.reserve(wire::opa::kCounterFields.size() + wire::opa::kGaugeFields.size());
  for (const wire::Field& field : wire::opa::kCounterFields) counters.push_back({field.name});
  for (const wire::Field& field : wire::opa::kGaugeFields) counters.push_back({field.name, true});
  return counters;
}

void ReadingLosses::count(const ImageReading& reading) {
  if (bad_replies_ == 0) first_bad_reply_ = reading.first_bad_reply;
  bad_replies_ += reading.bad_replies;
  unanswered_readings_ += static_cast<std::size_t>(
      std::ranges::count(reading.ports, wire::opa::pa_status::kPortSilent, &ImagePort::status));
}

std::optional<std::string> ReadingLosses::problem() const {
  if (bad_replies_ == 0) return std::nullopt;
  return fmt::format("{} failed, first {}", counted(bad_replies_, "reading"), first_bad_reply_.message);
}

std::optional<std::string> ReadingLosses::remark() const {
  std::string text;
  if (unanswered_readings_ > 0)
    text = fmt::format("the manager lacks {} of ports that did not answer its sweep",
                       counted(unanswered_readings_, "reading"));
  if (unsought_ports_ > 0)
    text +=
        fmt::format("{}the first delta of {} is empty, since the search for an earlier reading was cut short",
                    text.empty() ? "" : "; ", counted(unsought_ports_, "port"));
  return text.empty() ? std::nullopt : std::optional(text);
}

Result<> read_series(const Administrator& pa, const SeriesRange& range, const PortChoice& choice,
                     std::span<const model::SeriesCounter> counters, ReadingLosses& losses,
                     const SampleTaker& take) {
  SeriesReader reader(pa, range, choice, counters, losses);
  const Result<> walked = reader.walk();
  const Result<> given = reader.give(take);
  return walked ? given : walked;
}

}  // namespace fabscope::mgmt
