// Modules that are read through an Ethernet driver.
#include <numeric>

#include "collect/modules/read_module.h"
#include "fuzz/collect_targets.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

/// Laid out as `fuzz::module_memory` takes it.
struct ModuleImage {
  static constexpr std::size_t kSecondDevice = 768;

  ModuleImage& put(std::size_t at, const Buffer& values) {
    std::ranges::copy(values, &bytes[at]);
    return *this;
  }
  ModuleImage& put_text(std::size_t at, std::string_view text) { return put(at, {text.begin(), text.end()}); }
  ModuleImage& sum(std::size_t first, std::size_t checksum) {
    bytes[checksum] = static_cast<std::uint8_t>(std::accumulate(&bytes[first], &bytes[checksum], 0U));
    return *this;
  }

  [[nodiscard]] std::optional<modules::Module> read() const {
    const auto part = [&](std::uint8_t device, wire::MemoryRange range) {
      const std::size_t start = device == 0x51 ? kSecondDevice : std::size_t{128} * range.page;
      const Bytes found = up_to(after(bytes, start + range.address), range.size);
      return Buffer(found.begin(), found.end());
    };
    return modules::read_module(part, 4);
  }

  Buffer bytes = Buffer(896);
};

ModuleImage sfp_image(std::uint8_t technology = 0, std::uint8_t monitoring = 0x68) {
  ModuleImage image;
  image.put(0, {0x03, 0x04, 0x07})
      .put(8, {technology})
      .put(18, {3})
      .put(60, {0x03, 0x52})
      .put(92, {monitoring});
  image.put_text(20, "ACME            ").put_text(40, "SR-25").put_text(68, "S123").sum(0, 63).sum(64, 95);
  image.put(ModuleImage::kSecondDevice, {0x50, 0x00, 0xfb, 0x00, 0x4b, 0x00, 0x00, 0x00});
  image.put(ModuleImage::kSecondDevice + 32, {0x4e, 0x20, 0x03, 0xe8, 0x3a, 0x98, 0x07, 0xd0});
  return image.put(ModuleImage::kSecondDevice + 96,
                   {0x2d, 0x80, 0x80, 0xe8, 0x0d, 0xac, 0x27, 0x10, 0x01, 0xf4});
}

ModuleImage qsfp_image() {
  ModuleImage image;
  image.put(0, {0x11}).put(22, {0x32, 0x00}).put(34, {0x27, 0x10, 0x03, 0xe8, 0x27, 0x10, 0x00, 0x00});
  image.put(128, {0x11}).put_text(148, "ACME").put_text(196, "Q9").sum(128, 191).sum(192, 223);
  return image.put(384 + 128, {0x50, 0x00});
}

TEST(ReadModule, AnSfpHasItsMonitorsInASecondDevice) {
  const auto [cable, readings] = sfp_image().read().value_or(modules::Module{});
  EXPECT_EQ(cable.vendor + '/' + cable.part_number + '/' + cable.serial_number, "ACME/SR-25/S123");
  EXPECT_EQ(cable.medium, model::Medium::optical);
  EXPECT_EQ(cable.length_meters, std::nullopt);
  EXPECT_THAT(readings.celsius.values, ElementsAre(45.5));
  EXPECT_EQ(readings.celsius.high_alarm, 80);
  EXPECT_EQ(readings.celsius.low_alarm, -5);
  EXPECT_THAT(readings.volts.values, ElementsAre(3.3));
  EXPECT_THAT(readings.bias_milliamps.values, ElementsAre(7));
  EXPECT_THAT(readings.tx_dbm.values, ElementsAre(0));
  EXPECT_THAT(readings.rx_dbm.values, ElementsAre(-13.01));
  EXPECT_EQ(readings.rx_dbm.low_alarm, -10);
}

TEST(ReadModule, AnSfpWithoutUsableMonitorsGivesOnlyItsIdentity) {
  const modules::Module copper = sfp_image(0x04, 0).read().value_or(modules::Module{});
  EXPECT_EQ(copper.identity.medium, model::Medium::passive_copper);
  EXPECT_EQ(copper.identity.length_meters, 3);
  const ModuleImage uncalibrated = sfp_image(0, 0x58);
  const ModuleImage not_ready = sfp_image().put(ModuleImage::kSecondDevice + 110, {1});
  for (const ModuleImage& image : {sfp_image(0x04, 0), uncalibrated, not_ready}) {
    const modules::Module module = image.read().value_or(modules::Module{});
    EXPECT_EQ(module.identity.serial_number, "S123");
    EXPECT_TRUE(module.readings.empty());
  }
  EXPECT_FALSE(sfp_image().put(21, {0}).read());
}

TEST(ReadModule, AQsfpKeepsItsValuesIfItsLimitsCannotBeRead) {
  ModuleImage image = qsfp_image();
  EXPECT_EQ(image.read().value_or(modules::Module{}).readings.celsius.high_alarm, 80);
  image.bytes.resize(256);
  const auto [cable, readings] = image.read().value_or(modules::Module{});
  EXPECT_EQ(cable.serial_number, "Q9");
  EXPECT_THAT(readings.rx_dbm.values, ElementsAre(0, -10, 0, model::kDbmOfNoLight));
  EXPECT_EQ(readings.celsius.high_alarm, std::nullopt);
}

TEST(ReadModule, AnyMemoryIsReadSafely) {
  EXPECT_TRUE(rc::check([] {
    const ModuleImage cmis = ModuleImage{any_bytes(896)}.put(0, {0x18}).put(128, {0x18}).sum(128, 222);
    for (const ModuleImage& image : {sfp_image(), qsfp_image(), cmis})
      fuzz::module_memory(up_to(mutated(image.bytes), any_below(1500)));
  }));
}

}  // namespace
}  // namespace fabscope::test
