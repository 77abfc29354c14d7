#include <rapidcheck.h>
#include <zstd.h>

#include <fstream>

#include "fuzz/targets.h"
#include "input/memory_source.h"
#include "packets/file/reader.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

Buffer contents_of(const std::string& name) {
  std::ifstream file(FABSCOPE_CAPTURES "/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Buffer compressed(const Buffer& plain) {
  Buffer packed(ZSTD_compressBound(plain.size()));
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

/// A pipe that delivers `step` bytes at a time.
class Trickle final : public input::Source {
 public:
  Trickle(Bytes bytes, std::size_t step)
      : source_(std::make_unique<input::MemorySource>(bytes)), step_(step) {}
  Result<std::size_t> read(MutableBytes into) override {
    return source_->read(into.first(std::min(step_, into.size())));
  }

 private:
  std::unique_ptr<input::Source> source_;
  std::size_t step_;
};

std::vector<Buffer> packets_in(const Buffer& file, std::size_t step = SIZE_MAX) {
  std::vector<Buffer> found;
  auto reader = packets::Reader::open(std::make_unique<Trickle>(file, step), "");
  while (reader && !reader->peek().empty()) {
    for (const packets::Record& record : reader->next())
      found.emplace_back(record.data.begin(), record.data.end());
  }
  return found;
}

const std::vector<Buffer>& sample_files() {
  static const std::vector<Buffer> kFiles{contents_of("cm_rping.pcap"), contents_of("rc_read_ng.pcapng"),
                                          contents_of("ucx_ud_am.pcap")};
  return kFiles;
}

const Buffer& any_file() { return sample_files().at(any_below(sample_files().size())); }

void holds(const std::function<void()>& property) {
  EXPECT_TRUE(rc::check([&] { property(); }));
}

TEST(Reading, DoesNotDependOnHowTheBytesArrive) {
  holds([] {
    const Buffer& file = any_file();
    const std::vector<Buffer> expected = packets_in(file);
    RC_ASSERT(expected.size() > 40U);
    RC_ASSERT(packets_in(any_below(2) == 0 ? file : compressed(file), 1 + any_below(300)) == expected);
  });
}

TEST(Reading, ACutFileGivesAPrefixOfItsPackets) {
  holds([] {
    const Buffer& file = any_file();
    const std::vector<Buffer> all = packets_in(file);
    const std::size_t size = any_below(file.size());
    const std::vector<Buffer> some =
        packets_in({file.begin(), file.begin() + static_cast<std::ptrdiff_t>(size)});
    RC_ASSERT(some.size() <= all.size());
    RC_ASSERT(std::equal(some.begin(), some.end(), all.begin()));
    RC_ASSERT(size < 1000U || !some.empty());
  });
}

TEST(Reading, ARecordWithAWrongLengthCostsOnlyItself) {
  holds([] {
    Buffer file = sample_files().front();
    std::vector<Buffer> expected = packets_in(file);
    const std::size_t victim = 1 + any_below(expected.size() - 2);
    std::size_t offset = 24;
    for (std::size_t index = 0; index < victim; ++index) offset += 16 + expected[index].size();
    file[offset + 10 + any_below(2)] = static_cast<std::uint8_t>(1 + any_below(255));
    expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(victim));
    RC_ASSERT(packets_in(file) == expected);
  });
}

TEST(AnyBytes, InACaptureFile) {
  holds([] { fuzz::capture(mutated(any_below(4) == 0 ? compressed(any_file()) : any_file())); });
}

TEST(AnyBytes, InAPacket) {
  holds([] {
    for (const Buffer& packet : packets_in(any_file())) {
      Buffer input = joined({{0, static_cast<std::uint8_t>(any_below(2) * 200)}, mutated(packet)});
      input.resize(2 + any_below(packet.size() + 1));
      if (any_below(8) == 0) fuzz::packet(input);
    }
    fuzz::packet(any_bytes(any_below(300)));
  });
}

TEST(AnyBytes, AsTraffic) {
  holds([] { fuzz::traffic(any_bytes(8 * any_below(400))); });
}

TEST(AnyBytes, AsAFilterOrAFieldList) {
  holds([] {
    const std::vector<std::string> words{"(",        ")",
                                         "not ",     " and ",
                                         "||",       "==",
                                         "<",        " in {",
                                         "}",        ",",
                                         "\"",       "ucx",
                                         "ucx.psn",  "ip.src",
                                         "ipv6.dst", "frame.time_delta",
                                         "ucx.type", "infiniband.immdt",
                                         "eth.src",  "1",
                                         "0x",       ".5",
                                         "::1",      "/8",
                                         "10.0.0.1", " "};
    std::string text;
    for (std::size_t count = any_below(9); count > 0; --count) text += words.at(any_below(words.size()));
    fuzz::filter(as_bytes(text));
    fuzz::fields(as_bytes(text));
  });
}

TEST(AnyBytes, AsAUcxAddress) {
  holds([] { fuzz::ucx_address(any_bytes(any_below(30))); });
}

}  // namespace
}  // namespace fabscope::test
