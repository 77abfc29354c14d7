#include <fmt/format.h>

#include "base/text/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "compat/commands/opa_options.h"
#include "compat/fastfabric/outputs.h"
#include "compat/fastfabric/settings.h"
#include "wire/opa/sa_records.h"

namespace fabscope::cli::vendor {
namespace {

using fastfabric::Output;
using fastfabric::outputs;
using fastfabric::parse_gid;
using fastfabric::parse_number;
using fastfabric::wording;
using mgmt::Gid;
using wire::By;

constexpr std::string_view kSaQuery = "opasaquery";

constexpr std::string_view kSaQueryHelp = R"(Usage: opasaquery [OPTIONS] [SELECTOR] [-o TYPE]

Prints records of Omni-Path's subnet administrator. 'fabscope query' also gives them as JSON.

  -o, --output TYPE       The records to print (default: node)
  -I, --IB                Ask in InfiniBand's format
  -h, --hfi N             The adapter, from 1 (default: any)
  -p, --port N            Its port, from 1 (default: the first active), or the Fabric Executive's (3245)
  -b, --oob HOST          Ask the Fabric Executive on HOST
      --fe HOST[:PORT]    The same, with its port
  -E, --feEsm             Ask the Fabric Executive of an embedded manager
  -T, --ssl-params FILE   Its TLS settings (default: /etc/opa/opamgt_tls.xml)
      --tls-name NAME     The name in its certificate, if that is not HOST
  -x, --source-gid GID    Where paths and traces start, out of band
      --timeout MS        A quarter of the time to wait for a reply (default: 1000)
  -v, --verbose           Describe the exchange on standard error

Selectors, of which the last counts. A GID is written 0xPREFIX:0xGUID.
  -l, --lid LID           -k, --pkey PKEY         -i, --vfindex N         -S, --serviceId ID
  -L, --SL SL             -t, --type fi|sw        -s, --sysguid GUID      -n, --nodeguid GUID
  -g, --portguid GUID     -u, --portgid GID       -m, --mcgid GID         -d, --desc NAME
  -D, --dgname NAME       -P, --guidpair 'GUID GUID'                      -G, --gidpair 'GID GID'

Types, and the selectors that each takes:
)";

/// The one option that chooses records.
struct Choice {
  char letter = 0;
  By by = By::lid;
  std::uint64_t number = 0;  ///< of a pair of GUIDs, the destination
  std::uint64_t source_guid = 0;
  std::vector<std::uint8_t> bytes;  ///< a name or a GID
  std::optional<Gid> source_gid;
};

struct NumberSelector {
  char letter;
  By by;
  std::uint64_t most;
  std::string_view what;
};

constexpr auto kNumberSelectors = std::to_array<NumberSelector>({
    {'l', By::lid, UINT32_MAX, "LID"},
    {'k', By::pkey, UINT16_MAX, "PKey"},
    {'i', By::index, UINT16_MAX, "vfIndex"},
    {'S', By::service_id, UINT64_MAX, "ServiceId"},
    {'L', By::sl, 31, "SL"},
    {'s', By::system_guid, UINT64_MAX, "GUID"},
    {'n', By::node_guid, UINT64_MAX, "GUID"},
    {'g', By::port_guid, UINT64_MAX, "GUID"},
});

Result<Choice> read_pair(char letter, std::string_view text) {
  const std::string_view both = trimmed(text);
  const std::size_t gap = std::min(both.find_first_of(" \t"), both.size());
  if (letter == 'P') {
    const auto source = parse_number(both.substr(0, gap), UINT64_MAX, "");
    const auto destination = parse_number(both.substr(gap), UINT64_MAX, "");
    if (!source || !destination) return fail("Invalid GUID Pair: {}", text);
    return Choice{letter, By::port_guid, *destination, *source};
  }
  const Result<Gid> source = parse_gid(both.substr(0, gap));
  const Result<Gid> destination = parse_gid(both.substr(gap));
  if (!source || !destination) return fail("Invalid GID Pair: {}", text);
  return Choice{.letter = letter,
                .by = By::gid,
                .bytes = {destination->begin(), destination->end()},
                .source_gid = *source};
}

Result<Choice> read_choice(char letter, std::string_view text) {
  const auto* plain = std::ranges::find(kNumberSelectors, letter, &NumberSelector::letter);
  if (plain != kNumberSelectors.end()) {
    const Result<std::uint64_t> number = parse_number(text, plain->most, plain->what);
    if (!number) return fail(number.error());
    return Choice{letter, plain->by, *number};
  }
  if (letter == 'P' || letter == 'G') return read_pair(letter, text);
  if (letter == 't') {
    if (text != "fi" && text != "sw") return fail("Invalid Node Type: {}", text);
    return Choice{letter, By::node_type, text == "fi" ? wire::opa::kAdapter : wire::opa::kSwitchNode};
  }
  if (letter == 'd' || letter == 'D')
    return Choice{
        .letter = letter, .by = letter == 'd' ? By::name : By::group, .bytes = {text.begin(), text.end()}};
  const Result<Gid> gid = parse_gid(text);
  if (!gid) return fail(gid.error());
  return Choice{
      .letter = letter, .by = letter == 'u' ? By::gid : By::mgid, .bytes = {gid->begin(), gid->end()}};
}

class SaQuery {
 public:
  Result<> parse(const std::vector<std::string>& arguments) {
    const Result<> read =
        read_options(arguments, "vIh:p:b:x:ET:l:k:i:t:s:n:g:u:m:d:P:G:o:S:L:D:",
                     {{"verbose", 0, nullptr, 'v'},
                      {"IB", 0, nullptr, 'I'},
                      {"hfi", 1, nullptr, 'h'},
                      {"oob", 1, nullptr, 'b'},
                      {"port", 1, nullptr, 'p'},
                      {"source-gid", 1, nullptr, 'x'},
                      {"feEsm", 0, nullptr, 'E'},
                      {"ssl-params", 1, nullptr, 'T'},
                      {"lid", 1, nullptr, 'l'},
                      {"pkey", 1, nullptr, 'k'},
                      {"vfindex", 1, nullptr, 'i'},
                      {"serviceId", 1, nullptr, 'S'},
                      {"SL", 1, nullptr, 'L'},
                      {"type", 1, nullptr, 't'},
                      {"sysguid", 1, nullptr, 's'},
                      {"nodeguid", 1, nullptr, 'n'},
                      {"portguid", 1, nullptr, 'g'},
                      {"portgid", 1, nullptr, 'u'},
                      {"mcgid", 1, nullptr, 'm'},
                      {"desc", 1, nullptr, 'd'},
                      {"guidpair", 1, nullptr, 'P'},
                      {"gidpair", 1, nullptr, 'G'},
                      {"dgname", 1, nullptr, 'D'},
                      {"output", 1, nullptr, 'o'},
                      {"timeout", 1, nullptr, kTimeoutOption},
                      {"help", 0, nullptr, kHelpOption},
                      {"fe", 1, nullptr, kExecutiveOption},
                      {"tls-name", 1, nullptr, kTlsNameOption}},
                     [this](int code, const std::string& value) { return take(code, value); });
    if (!read || help_) return read;
    const Result<> chosen = choose_output();
    return chosen ? route_.finish() : chosen;
  }

  int run(Console& console) {
    if (help_) return print_help();
    const Result<mgmt::Session> session = route_.open();
    const Result<wire::Request> request = session ? make_request(*session) : fail(session.error());
    if (!request) {
      complain(kSaQuery, request.error().message);
      return kFailure;
    }

    const mgmt::Reply reply = session->subnet().ask(*request);
    if (verbose_) {
      complain(kSaQuery,
               fmt::format("{}: status {:#x}, {} records, {} requests sent", output_->type->layout->title,
                           reply.status, reply.records.size(), session->counts().sent));
    }
    if (reply.status != 0) {
      console.print(fmt::format("Failed: FSUCCESS MadStatus {:#x}: {}\n", reply.status,
                                wording("refusal")(reply.status)));
    } else if (reply.failure) {
      const char* cause = session->counts().timeouts > 0 ? "FTIMEOUT" : "FERROR";
      console.print(fmt::format("Failed: {}\n", reply.is_forbidden ? "FPROTECTION" : cause));
      complain(kSaQuery, reply.failure->message);
    } else {
      print_table(*output_, reply.records, File::standard_output().is_terminal(), console.sink());
    }
    return console.flush() && reply ? kSuccess : kFailure;
  }

 private:
  Result<> take(int code, const std::string& value) {
    switch (code) {
      case kHelpOption: help_ = true; return {};
      case 'v': verbose_ = true; return {};
      case 'I': legacy_ = true; return {};
      case 'o': output_name_ = value; return {};
      case 'x': return into(source_, parse_gid)(value);
      case 'h':
      case 'p':
      case 'b':
      case 'E':
      case 'T':
      case kExecutiveOption:
      case kTlsNameOption:
      case kTimeoutOption: return route_.take(code, value);
      default: break;
    }
    if (choice_.letter != 0)
      complain(kSaQuery, fmt::format("only one selector counts; ignoring -{}", choice_.letter));
    return into(choice_,
                [&](std::string_view text) { return read_choice(static_cast<char>(code), text); })(value);
  }

  Result<> choose_output() {
    const std::span<const Output> known = outputs(legacy_);
    const auto found = std::ranges::find(known, output_name_, &Output::name);
    if (found == known.end()) return fail("Invalid {}Output Type: {}", legacy_ ? "IB " : "", output_name_);
    output_ = &*found;

    if (choice_.letter != 0 && output_->selectors.empty()) {
      complain(kSaQuery, fmt::format("{} takes no selector; ignoring -{}", output_name_, choice_.letter));
      choice_ = {};
    }
    const bool allowed = choice_.letter == 0
                             ? output_->type != &wire::opa::kTrace
                             : output_->selectors.find(choice_.letter) != std::string_view::npos;
    if (!allowed) return fail("{} takes one of -{}", output_name_, fmt::join(output_->selectors, ", -"));

    if (choice_.letter == 'l' && output_->type == &wire::ib::kMembers) {
      const std::uint64_t index =
          choice_.number - (choice_.number > UINT16_MAX ? wire::opa::kFirstMulticastLid : 0xc000);
      if (index > 0x3fff) return fail("Invalid MLID: {:#x}", choice_.number);
      choice_.number = 0xc000 + index;
    } else if (legacy_ && choice_.letter == 'l' && choice_.number > Lid::kLastUnicast) {
      return fail("Invalid LID for InfiniBand's format: {:#x}", choice_.number);
    }
    if (legacy_ && choice_.letter == 'L' && choice_.number > 15)
      return fail("Invalid SL for InfiniBand's format: {}", choice_.number);
    return {};
  }

  [[nodiscard]] Result<wire::Request> make_request(const mgmt::Session& session) const {
    wire::Request request(*output_->type);
    const std::optional<mgmt::LocalPort>& port = session.port();
    const std::optional<Gid> own = port ? mgmt::make_gid(port->subnet_prefix, port->guid.value) : source_;
    const bool by_guid_in_gid =
        choice_.by == By::port_guid && output_->type->selector(By::port_guid) == nullptr;
    const bool has_source = output_->type->selector(By::source_gid) != nullptr;
    if (!own && !choice_.source_gid && (has_source || by_guid_in_gid))
      return fail("out of band, this query needs a source GID (-x)");
    const std::uint64_t prefix = own ? load<std::uint64_t>(own->data(), std::endian::big) : 0;

    if (choice_.source_gid) {
      request.where(By::source_gid, *choice_.source_gid);
    } else if (has_source && own) {
      request.where(By::source_gid,
                    choice_.letter == 'P' ? mgmt::make_gid(prefix, choice_.source_guid) : *own);
    }
    if (choice_.letter == 0) return request;
    const By by = by_guid_in_gid ? By::gid : choice_.by;
    if (output_->type->selector(by) == nullptr)
      return fail("-{} cannot choose {} records in this format", choice_.letter, output_name_);
    if (by_guid_in_gid) return request.where(by, mgmt::make_gid(prefix, choice_.number));
    if (!output_->type->request_layout()[output_->type->selector(by)->field].is_number())
      return request.where(by, choice_.bytes);
    if (!request.can_hold(by, choice_.number))
      return fail("{:#x} is too large for -{} in {} records", choice_.number, choice_.letter, output_name_);
    return request.where(by, choice_.number);
  }

  static int print_help() {
    std::string text(kSaQueryHelp);
    for (const Output& output : outputs(false)) {
      text += output.selectors.empty()
                  ? fmt::format("  {}\n", output.name)
                  : fmt::format("  {:<15} -{}\n", output.name, fmt::join(output.selectors, " -"));
    }
    return std::fputs(text.c_str(), stderr) < 0 ? kFailure : kSuccess;
  }

  Route route_;
  Choice choice_;
  std::optional<Gid> source_;
  std::string output_name_ = "node";
  const Output* output_ = nullptr;
  bool legacy_ = false;
  bool verbose_ = false;
  bool help_ = false;
};

int run_opasaquery(const std::vector<std::string>& arguments, Console& console) {
  SaQuery query;
  const Result<> parsed = query.parse(arguments);
  if (parsed) return query.run(console);
  complain(kSaQuery, parsed.error().message + "; see 'opasaquery --help'");
  return kBadUsage;
}

const RegisteredDropIn kOpasaquery({kSaQuery, "Omni-Path SA records, as the vendor's opasaquery prints them",
                                    run_opasaquery});

}  // namespace
}  // namespace fabscope::cli::vendor
