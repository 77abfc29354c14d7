#include <rapidcheck.h>

#include "base/text/moment.h"
#include "collect/mgmt/sa/decode.h"
#include "collect/mgmt/sa/record_types.h"
#include "compat/fastfabric/settings.h"
#include "fuzz/manager_targets.h"
#include "unit/expect.h"
#include "unit/generate.h"
#include "wire/opa/frame.h"
#include "wire/opa/pa_records.h"

namespace fabscope::test {
namespace {

template <typename Visit>
void each_record_type(Visit visit) {
  for (const mgmt::QueryType& kind : mgmt::query_types()) {
    for (const wire::RecordType* type : {kind.omni_path, kind.infiniband, kind.of_a_vf}) {
      if (type != nullptr) visit(kind, *type);
    }
  }
}

TEST(RecordTypes, EveryFieldLiesWithinItsRecordAndHasItsOwnName) {
  each_record_type([](const mgmt::QueryType& kind, const wire::RecordType& type) {
    for (const wire::Layout* layout : {type.layout, type.request, type.other_layout}) {
      if (layout == nullptr) continue;
      for (const wire::Field& field : layout->fields) {
        EXPECT_LE(field.end(field.count - 1), layout->size) << kind.name << ' ' << field.name;
        const auto same = [&](const wire::Field& other) {
          return other.name == field.name && other.group == field.group;
        };
        EXPECT_EQ(std::ranges::count_if(layout->fields, same), 1) << kind.name << ' ' << field.name;
      }
    }
  });
}

TEST(RecordTypes, EverySelectorChangesTheRequest) {
  each_record_type([](const mgmt::QueryType& kind, const wire::RecordType& type) {
    for (const wire::Selector& selector : type.selectors) {
      wire::Request request(type);
      const bool is_number = type.request_layout()[selector.field].is_number();
      is_number ? request.where(selector.by, 1) : request.where(selector.by, as_bytes("a"));
      EXPECT_FALSE(std::ranges::equal(after(request.mad(), 56), after(wire::Request(type).mad(), 56)))
          << kind.name << ' ' << selector.field;
    }
  });
}

TEST(PaReply, LosesTheSixteenBytesThatEachLaterSegmentRepeats) {
  EXPECT_TRUE(rc::check([] {
    const Buffer whole = any_bytes(56 + any_below(9000));
    Buffer joined(whole.begin(), whole.begin() + 56);
    for (std::size_t at = 56; at < whole.size(); at += 1992) {
      if (at > 56) joined.insert(joined.end(), 16, 0xee);
      std::ranges::copy(up_to(after(whole, at), 1992), std::back_inserter(joined));
    }
    joined.resize(wire::drop_repeated_pa_headers(joined));
    RC_ASSERT(joined == whole);
  }));
}

TEST(ManagerParsers, KeepTheirPromisesOnAnyReply) {
  EXPECT_TRUE(rc::check([] {
    const std::size_t words = 1 + any_below(90);
    Buffer input = any_bytes(1 + 56 + (words * 8 * 2));
    input[0] = static_cast<std::uint8_t>(any_below(256));
    input[1 + 44] = 0;
    for (const int version : {2, 0x80}) {
      input[1 + 2] = static_cast<std::uint8_t>(version);
      // One of these strides fits whichever type was picked.
      for (const int stride : {1, 2, 5, 9, 17, 33, 65, 86}) {
        input[1 + 45] = static_cast<std::uint8_t>(stride);
        fuzz::administrator_reply(input);
      }
    }
  }));
}

TEST(ManagerParsers, KeepTheirPromisesOnADamagedStream) {
  EXPECT_TRUE(rc::check([] {
    Buffer input = any_bytes(1);
    for (int count = 0; count < 3; ++count)
      std::ranges::copy(wire::opa::framed(any_bytes(any_below(300))), std::back_inserter(input));
    input[any_below(input.size())] = static_cast<std::uint8_t>(any_below(256));
    fuzz::executive_stream(input);
  }));
}

TEST(ManagerParsers, ReleaseEveryImageWhateverThePaSays) {
  EXPECT_TRUE(rc::check([] {
    Buffer script;
    for (std::uint8_t step = 0; step < 40; ++step) {
      // Image number 1 and a falling time, in a record of any length that a walk meets.
      const std::uint8_t words = std::array<std::uint8_t, 6>{29, 29, 29, 29, 12, 31}.at(any_below(6));
      Buffer record(std::size_t{words} * 8);
      record[7] = 1;
      record[23] = static_cast<std::uint8_t>(200 - step);
      script.insert(script.end(), {static_cast<std::uint8_t>(any_below(8) == 0 ? 0x0f : 0), words, words});
      std::ranges::copy(record, std::back_inserter(script));
    }
    fuzz::image_walk(script);
  }));
}

TEST(ManagerParsers, MakeASoundFabricOfAnyTables) {
  EXPECT_TRUE(rc::check([] {
    Buffer script;
    // Nodes, ports, links, managers, the quarantine, switches, routes and a cable, by the words of a record.
    for (const std::uint8_t words : std::array<std::uint8_t, 8>{15, 48, 2, 5, 27, 12, 9, 9}) {
      script.insert(script.end(), {0, static_cast<std::uint8_t>(4 * words), words});
      for (int count = 0; count < 4; ++count) {
        Buffer record = any_bytes(std::size_t{words} * 8);
        // The LIDs that tie one table to another.
        for (const std::size_t lid : {0U, words == 2 ? 8U : 0U}) {
          std::fill_n(&record[lid], 3, 0);
          record[lid + 3] %= 4;
        }
        std::ranges::copy(record, std::back_inserter(script));
      }
    }
    fuzz::omni_path_subnet(script);
  }));
}

TEST(ManagerParsers, KeepTheirPromisesOnDamagedSettings) {
  const std::array<std::string, 4> texts{"[2001:db8::1]:3245", "2026-12-25T11:50:05.5+01:00", "0xfe80:0x11",
                                         "<!-- a --><SslSecurityEnabled>1</SslSecurityEnabled>"};
  EXPECT_TRUE(rc::check([&] {
    std::string text = texts.at(any_below(texts.size()));
    text[any_below(text.size())] = text[any_below(text.size())];
    fuzz::manager_settings(as_bytes(text.substr(0, text.size() - any_below(3))));
  }));
}

TEST(Endpoint, TakesAPortOnlyWhereItCannotBePartOfAnAddress) {
  const auto read = [](std::string_view text) {
    return mgmt::Endpoint::parse(text, 7).value_or(mgmt::Endpoint{"bad"}).text();
  };
  EXPECT_THAT((std::array{read("fm"), read("fm:9"), read("::1"), read("[::1]"), read("[::1]:9")}),
              ElementsAre("fm:7", "fm:9", "[::1]:7", "[::1]:7", "[::1]:9"));
  for (const char* bad : {"", ":9", "fm:", "fm:0", "fm:65536", "[::1", "[]", "[::1]9"})
    EXPECT_EQ(read(bad), "bad:0") << bad;
}

TEST(Moment, IsATimeWithAZoneOrAnAge) {
  const Time now = time_from(1'800'000'000, 0);
  EXPECT_EQ(parse_moment("2027-01-15T03:00:00-05:00", {}), now);
  EXPECT_EQ(parse_moment("2027-01-15T08:00:00.25Z", {}), now + 250ms);
  EXPECT_EQ(parse_moment("90m", now), now - 90min);
  for (const char* bad : {"01/02/2027", "2027-02-30T08:00:00Z", "1969-12-31T23:59:59Z", "soon"})
    EXPECT_FALSE(parse_moment(bad, now)) << bad;
}

TEST(VendorPortNumbers, CountOnlyOmniPathAdapters) {
  const auto port = [](const char* device, unsigned number, bool active) {
    return mgmt::LocalPort{
        .device = device, .number = number, .link = mgmt::LocalPort::Link::omni_path, .is_active = active};
  };
  const std::vector<mgmt::LocalPort> ports{{.device = "mlx5_0", .number = 1, .is_active = true},
                                           port("hfi1_0", 1, false),
                                           port("hfi1_1", 1, false),
                                           port("hfi1_1", 2, true)};
  const auto chosen = [&](unsigned adapter, unsigned number) {
    return fastfabric::choose_device(ports, adapter, number).value_or(DeviceChoice{"none"}).text();
  };
  EXPECT_THAT(
      (std::array{chosen(0, 0), chosen(0, 2), chosen(2, 0), chosen(2, 1), chosen(1, 0), chosen(3, 0)}),
      ElementsAre("hfi1_1:2", "hfi1_1:1", "hfi1_1:2", "hfi1_1:1", "none", "none"));
}

}  // namespace
}  // namespace fabscope::test
