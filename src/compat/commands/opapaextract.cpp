#include <thread>

#include "base/os/interrupt.h"
#include "cli/command.h"
#include "cli/console.h"
#include "collect/mgmt/opa/pa_series.h"
#include "compat/commands/opa_options.h"
#include "compat/fastfabric/extract_table.h"
#include "compat/fastfabric/settings.h"

namespace fabscope::cli::vendor {
namespace {

using fastfabric::calendar_text;
using fastfabric::ExtractTable;
using fastfabric::parse_number;

constexpr std::string_view kPaExtract = "opapaextract";
constexpr int kCannotOpen = 255;
constexpr std::uint64_t kLiveSamples = 100;

constexpr const char* kPaExtractHelp = R"(Usage: opapaextract [OPTIONS]

Prints one counter of each port from Omni-Path's performance administrator as CSV, newest image first.
'fabscope history' gives any counters, and JSON.

  -g, --groupName NAME    The port group (default: the first, All)
  -l, --lid LID           Only ports of this LID
  -G, --guid GUID         Only ports of this node
  -D, --desc NAME         Only ports of nodes with this description
  -P, --portNumber N      Only ports of this number
  -x, --xmit              Packets sent, in place of local link integrity errors
  -d, --delta 0|1         Totals, or their increases (default: 1)
  -S, --start N           Start N images back
  -r, --range N           Read N images (default and 0: all; with -L the default is 100)
  -L, --live SECONDS      Read new images as they come, looking this often
  -h, --hfi N             The adapter, from 1 (default: any)
  -p, --port N            Its port, from 1 (default: the first active)
      --fe HOST[:PORT]    Ask a Fabric Executive, in place of a local port
      --ssl-params FILE   Its TLS settings (default: /etc/opa/opamgt_tls.xml)
      --tls-name NAME     The name in its certificate, if that is not HOST
      --timeout MS        A quarter of the time to wait for a reply (default: 1000)
      --window N          Requests in flight (default: 16)
  -v, --verbose           Name each image on standard error
)";

class PaExtract {
 public:
  Result<> parse(const std::vector<std::string>& arguments) {
    const Result<> read =
        read_options(arguments, "vh:p:g:l:P:G:D:d:xS:r:L:",
                     {{"verbose", 0, nullptr, 'v'},
                      {"hfi", 1, nullptr, 'h'},
                      {"port", 1, nullptr, 'p'},
                      {"groupName", 1, nullptr, 'g'},
                      {"lid", 1, nullptr, 'l'},
                      {"portNumber", 1, nullptr, 'P'},
                      {"guid", 1, nullptr, 'G'},
                      {"desc", 1, nullptr, 'D'},
                      {"delta", 1, nullptr, 'd'},
                      {"xmit", 2, nullptr, 'x'},
                      {"start", 1, nullptr, 'S'},
                      {"range", 1, nullptr, 'r'},
                      {"live", 1, nullptr, 'L'},
                      {"help", 0, nullptr, kHelpOption},
                      {"fe", 1, nullptr, kExecutiveOption},
                      {"ssl-params", 1, nullptr, 'T'},
                      {"tls-name", 1, nullptr, kTlsNameOption},
                      {"timeout", 1, nullptr, kTimeoutOption},
                      {"window", 1, nullptr, kWindowOption}},
                     [this](int code, const std::string& value) { return take(code, value); });
    if (!read || help_) return read;
    if (live_seconds_ && start_) return fail("-L cannot be used with -S");
    if (live_seconds_ == 0U) return fail("-L must not be zero");
    return route_.finish();
  }

  int run(Console& console) {
    if (help_) return std::fputs(kPaExtractHelp, stderr) < 0 ? kFailure : kBadUsage;
    const Result<mgmt::Session> session = route_.open();
    const Result<mgmt::Administrator> pa = session ? session->performance() : fail(session.error());
    if (!pa) {
      complain(kPaExtract, pa.error().message);
      return kCannotOpen;
    }

    ExtractTable table(wire::opa::kCounters[xmit_ ? "port_xmit_packets" : "local_link_integrity_errors"],
                       deltas_ != 0, File::standard_output().is_terminal());
    mgmt::Images images(*pa);
    Result<> done = choose_group(*pa);
    if (done) done = live_seconds_ ? follow(images, table, console) : walk(images, table);
    if (images_read_ > 0 && table.columns() == 0 && done) done = fail("no port matches");
    print_rows(table, console);
    console.print(table.header());

    const bool written = console.flush();
    const std::optional<std::string> loss = losses_.problem();
    for (const auto& message : {losses_.remark(), loss}) {
      if (message) complain(kPaExtract, *message);
    }
    if (!done) complain(kPaExtract, done.error().message);
    return written && done && !loss ? kSuccess : kFailure;
  }

 private:
  Result<> take(int code, const std::string& value) {
    const auto number = [&](auto& target, std::uint64_t most, std::string_view what) {
      return into(target, [=](std::string_view text) { return parse_number(text, most, what); })(value);
    };
    switch (code) {
      case kHelpOption: help_ = true; return {};
      case 'v': verbose_ = true; return {};
      case 'x': xmit_ = true; return {};
      case 'g': group_ = value; return {};
      case 'D': description_ = value; return {};
      case 'l': return number(lid_, UINT32_MAX, "Lid Number");
      case 'P': return number(port_, UINT8_MAX, "Port Number");
      case 'G': return number(guid_, UINT64_MAX, "GUID Number");
      case 'd': return number(deltas_, UINT32_MAX, "Delta Flag");
      case 'S': return number(start_, INT32_MAX, "Start Number");
      case 'r': return number(range_, INT32_MAX, "Range Number");
      case 'L': return number(live_seconds_, UINT32_MAX, "Live Rate");
      default: return route_.take(code, value);
    }
  }

  Result<> choose_group(const mgmt::Administrator& pa) {
    if (group_) return {};
    const Result<wire::RecordTable> groups = pa.all(wire::opa::kGroupList);
    if (!groups) return fail(groups.error());
    if (groups->empty()) return fail("the PA has no port groups");
    group_ = padded_text(groups->views<wire::opa::kGroupName>().front().get<"name">());
    return {};
  }

  [[nodiscard]] std::vector<std::size_t> matching(const std::vector<mgmt::ImagePort>& ports) const {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; index < ports.size(); ++index) {
      const mgmt::ImagePort& port = ports[index];
      if (lid_.value_or(port.lid.value) == port.lid.value &&
          guid_.value_or(port.guid.value) == port.guid.value && port_.value_or(port.number) == port.number &&
          (!description_ || *description_ == port.description))
        chosen.push_back(index);
    }
    return chosen;
  }

  /// Gives whether more images are wanted.
  Result<bool> add_image(mgmt::Images& images, const mgmt::Image& image, ExtractTable& table) {
    if (verbose_)
      complain(kPaExtract,
               fmt::format("reading image {:#x} of {}", image.number, calendar_text(image.start)));
    const auto reading =
        images.read(image, {group_.value_or(""), [this](const auto& ports) { return matching(ports); }});
    if (!reading) return fail(reading.error());
    // One that left memory meanwhile has come as the merged image that holds it, which the walk meets again.
    if (!live_seconds_ && last_start_ && reading->image.start >= *last_start_) return true;
    last_start_ = reading->image.start;
    losses_.count(*reading);
    table.add(*reading);
    return ++images_read_ != range_.value_or(live_seconds_ ? kLiveSamples : 0);
  }

  static Result<mgmt::Image> require(const mgmt::Images& images, std::uint64_t back) {
    const auto found = images.find({.offset = -static_cast<std::int32_t>(back)});
    if (!found) return fail(found.error());
    if (const std::optional<mgmt::Image>& image = *found) return *image;
    return fail("the PA has no image {} sweeps back", back);
  }

  /// Nothing is printed until the end, when every column is known.
  Result<> walk(mgmt::Images& images, ExtractTable& table) {
    const Result<mgmt::Image> first = require(images, start_.value_or(0));
    if (!first) return fail(first.error());
    return images.walk_back(*first,
                            [&](const mgmt::Image& image) { return add_image(images, image, table); });
  }

  Result<> follow(mgmt::Images& images, ExtractTable& table, Console& console) {
    for (;;) {
      const Result<mgmt::Image> newest = require(images, 0);
      if (!newest) return fail(newest.error());
      const Result<bool> goes_on = newest->start == last_start_ ? true : add_image(images, *newest, table);
      if (!goes_on) return fail(goes_on.error());
      print_rows(table, console);
      if (!*goes_on || table.columns() == 0 || !console.flush()) return {};
      const mgmt::Deadline next(std::chrono::seconds(live_seconds_.value_or(0)));
      while (!next.passed() && !interrupted())
        std::this_thread::sleep_for(std::min<Duration>(next.left(), 50ms));
    }
  }

  /// Under a header that names all their columns.
  void print_rows(ExtractTable& table, Console& console) {
    if (table.columns() == 0) return;
    if (std::exchange(columns_named_, table.columns()) != table.columns()) console.print(table.header());
    table.drain(console.sink());
  }

  Route route_;
  std::optional<std::string> group_;
  std::optional<std::string> description_;
  std::optional<std::uint64_t> lid_;
  std::optional<std::uint64_t> guid_;
  std::optional<std::uint64_t> port_;
  std::optional<std::uint64_t> start_;
  std::optional<std::uint64_t> range_;
  std::optional<std::uint64_t> live_seconds_;
  std::uint64_t deltas_ = 1;
  bool xmit_ = false;
  bool verbose_ = false;
  bool help_ = false;

  mgmt::ReadingLosses losses_;
  std::optional<Time> last_start_;
  std::uint64_t images_read_ = 0;
  std::size_t columns_named_ = 0;
};

int run_opapaextract(const std::vector<std::string>& arguments, Console& console) {
  PaExtract extract;
  const Result<> parsed = extract.parse(arguments);
  if (parsed) return extract.run(console);
  complain(kPaExtract, parsed.error().message + "; see 'opapaextract --help'");
  return kBadUsage;
}

const RegisteredDropIn kOpapaextract({kPaExtract,
                                      "Omni-Path counter history, as the vendor's opapaextract prints it",
                                      run_opapaextract});

}  // namespace
}  // namespace fabscope::cli::vendor
