#include "base/text/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "importers/import.h"
#include "packets/file/output_file.h"
#include "packets/file/parts.h"
#include "packets/view/columns.h"
#include "packets/view/details.h"
#include "packets/view/filter.h"
#include "packets/view/summary.h"
#include "report/json.h"
#include "report/text.h"

namespace fabscope::cli {
namespace {

class Decode final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"decode", "Print the packets of a capture, one a line",
            "Examples:\n"
            "  fabscope decode job.pcap\n"
            "  fabscope decode job.pcap --verbose --filter 'frame.number == 91'\n"
            "  fabscope decode job.pcap --fields frame.number,infiniband.bth.psn\n"
            "  fabscope decode job.pcap --filter 'ucx.type == NACK or ucx.type == CREQ'\n"
            "  fabscope decode job.pcap --filter 'ip.addr == 10.0.3.0/24' --write rack3.pcap\n\n"
            "Exits 0, 1 if the answer is partial, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PATH", "", "A capture, its rotated parts, or a directory or archive of them; - is standard input",
         &paths_},
        {"-v,--verbose", "", "Print every field of each packet", &verbose_},
        {"-e,--fields", "A,B", "Print these fields, by tshark's names, with tabs between them",
         &field_lists_},
        {"-Y,--filter", "EXPR", "Keep the packets that match: comparisons with and, or, not", &filter_text_},
        {"-w,--write", "FILE", "Save the packets that match as pcap or pcapng; - is standard output",
         &write_path_},
        {"--ucx", "", "Decode every RC SEND as UCX, also where the capture lacks its set-up",
         &all_rc_is_ucx_},
        {"--list-fields", "", "List the names that --fields and --filter take", &list_fields_},
    };
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (list_fields_) {
      for (const auto& [name, field] : packets::catalogue()) console.print(name + '\n');
      return console.flush() ? kSuccess : kFailure;
    }
    if (const Result<> understood = read_options(); !understood) return refuse(understood.error().message);
    const importers::Imported imported = importers::import_paths(paths_, {{importers::Kind::capture}});
    paths_.insert(paths_.end(), imported.paths.begin(), imported.paths.end());
    packets::Parts parts(imported.captures, imported.evidence.problems);
    const Result<> done = parts.empty() ? Result<>() : decode(parts, console);
    const bool partial = Console::say(parts.problems());
    if (!done) Console::say(done.error().message);
    return console.flush() && done && !partial ? kSuccess : kFailure;
  }

 private:
  [[nodiscard]] bool lists_fields() const { return verbose_ || format_.json() || !field_lists_.empty(); }

  Result<> read_options() {
    if (paths_.empty()) return fail("name a capture");
    if (!field_lists_.empty() && (verbose_ || format_.json()))
      return fail("--fields does not go with --verbose or --json, which give every field");
    if (write_path_ == "-" && lists_fields())
      return fail("--write - leaves no room on standard output for fields");
    if (filter_text_) {
      auto filter = packets::Filter::parse(*filter_text_);
      if (!filter) return fail("--filter: {}", filter.error().message);
      filter_ = std::move(*filter);
    }
    if (!field_lists_.empty()) {
      auto columns = packets::Columns::parse(field_lists_);
      if (!columns) return fail("--fields: {}", columns.error().message);
      columns_ = std::move(*columns);
    }
    return {};
  }

  Result<> decode(packets::Parts& parts, Console& console) {
    if (write_path_) {
      using Format = packets::Writer::Format;
      auto file = packets::OutputFile::create(
          *write_path_, parts.has_one_link_type() ? Format::pcap : Format::pcapng, paths_);
      if (!file) return fail(file.error());
      output_ = std::move(*file);
    }

    packets::Decoder decoder({all_rc_is_ucx_, filter_.has_value() || lists_fields()});
    Result<> result;
    parts.for_each([&](packets::Reader& reader) {
      // Each batch goes out before the next is waited for, so that a live capture shows as it comes.
      while (!reader.peek().empty()) {
        result = decode_batch(reader.next(), decoder, console);
        if (!result || !console.flush()) return false;
      }
      return true;
    });
    if (!output_) return result;
    const Result<> finished = output_->finish();
    if (!result || !finished) return result ? finished : result;
    return publish(output_->output(), output_->packets(), parts);
  }

  static Result<> publish(Output& output, std::uint64_t packets, const packets::Parts& parts) {
    if (output.would_replace() && !parts.were_whole()) {
      if (!parts.can_be_read_again()) return fail("{}", output.keep_unfinished());
      return fail("{} was left as it was, since the input is not whole; write to a new file", output.name());
    }
    Result<> published = output.publish();
    if (published) Console::say(fmt::format("wrote {} to {}", counted(packets, "packet"), output.name()));
    return published;
  }

  Result<> decode_batch(std::span<const packets::Record> records, packets::Decoder& decoder,
                        Console& console) {
    const bool prints = !output_ || lists_fields();
    lines_.clear();
    for (const packets::Record& record : records) {
      bool matches = false;
      for (const auto* decoded = &decoder.decode(record); decoded != nullptr;
           decoded = decoder.decode_next(record)) {
        if (filter_ && !filter_->matches(*decoded)) continue;
        matches = true;
        if (prints) print(*decoded, console.style());
      }
      if (!output_ || !matches) continue;
      if (Result<> added = output_->add(record); !added) return added;
    }
    console.print(lines_.view());
    return output_ ? output_->flush() : Result<>();
  }

  void print(const packets::Decoded& decoded, const report::Style& style) {
    if (columns_) {
      columns_->append(lines_, decoded);
    } else if (format_.json()) {
      lines_ << report::packet_json(packets::details_of(decoded));
    } else {
      packets::append_summary(lines_, decoded);
      if (verbose_) lines_ << '\n' << report::fields_text(packets::details_of(decoded), style);
    }
    lines_ << '\n';
  }

  /// Those that were named, and then the files that were found under them.
  std::vector<std::string> paths_;
  std::vector<std::string> field_lists_;
  std::optional<std::string> filter_text_;
  std::optional<std::string> write_path_;
  bool verbose_ = false;
  bool all_rc_is_ucx_ = false;
  bool list_fields_ = false;
  FormatOptions format_;

  std::optional<packets::Filter> filter_;
  std::optional<packets::Columns> columns_;
  std::optional<packets::OutputFile> output_;
  TextBuffer lines_;
};

const Registered<Decode> kDecode;

}  // namespace
}  // namespace fabscope::cli
