#include "bench/protocol/request_reader.h"

#include <algorithm>

#include "bench/protocol/control.h"

namespace fabscope::bench {
namespace {

Result<> check_version(const wire::qperf::Version& theirs) {
  const wire::qperf::Version ours;
  if (theirs.major == ours.major && theirs.minor == ours.minor) return {};
  const auto text = [](const wire::qperf::Version& version) {
    return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
  };
  if (theirs.major > 9 || theirs.minor > 99) return fail("this is not a qperf request");
  const bool older = std::pair(theirs.major, theirs.minor) < std::pair(ours.major, ours.minor);
  return fail("upgrade qperf on {} from {} to {}", older ? "client" : "server", text(older ? theirs : ours),
              text(older ? ours : theirs));
}

}  // namespace

wire::qperf::Request RequestReader::request() const {
  wire::qperf::Encoded<wire::qperf::Request> whole{};
  std::ranges::copy(up_to(bytes_, whole.size()), whole.begin());
  return wire::qperf::decode<wire::qperf::Request>(whole);
}

Result<RequestReader::Progress> RequestReader::take(Bytes piece) {
  bytes_.insert(bytes_.end(), piece.begin(), piece.end());
  if (bytes_.size() < wire::qperf::Version::kSize) return Progress::partial;
  const wire::qperf::Version version = request().version;
  if (const Result<> usable = check_version(version); !usable) return fail(usable.error());
  if (wanted() > 0) return Progress::partial;

  const Bytes frame = plan_frame();
  if (version.patch == kOffer && frame.empty()) {
    awaited_ += wire::tagged::kHeaderSize;
    return Progress::offered;
  }
  if (frame.size() != wire::tagged::kHeaderSize) return Progress::complete;
  const std::size_t length = wire::tagged::length_in(frame);
  if (static_cast<Tag>(frame[0]) != Tag::plan || length == 0 || length > kMaxPlanSize)
    return fail("no plan followed the request");
  awaited_ += length;
  return Progress::partial;
}

}  // namespace fabscope::bench
