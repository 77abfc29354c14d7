#include <fmt/format.h>

#include <ranges>

#include "base/text/text.h"
#include "cli/manual/manual.h"

namespace fabscope::cli {
namespace {

/// Safe at the start of a line too, and with hyphens and quotes that can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string out = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\': out += "\\e"; break;
      case '-': out += "\\-"; break;
      case '\'': out += "\\(aq"; break;
      default: out += letter;
    }
  }
  return out;
}

std::string page_head(const std::string& name, std::string_view summary) {
  return fmt::format(
      ".TH {0} 1 \"\" \"fabscope {1}\" \"fabscope manual\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n", roff(name),
      FABSCOPE_VERSION, roff(summary));
}

std::string tagged(std::string_view term, std::string_view value, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(term), roff(value), roff(text));
}

/// Indented lines keep their layout, and the rest is filled.
std::string footer_roff(std::string_view footer) {
  std::string out;
  bool is_laid_out = false;
  for (const auto part : std::views::split(footer, '\n')) {
    const std::string_view line(part.begin(), part.end());
    if (std::exchange(is_laid_out, line.starts_with(' ')) != line.starts_with(' '))
      out += is_laid_out ? ".nf\n" : ".fi\n";
    out += (line.empty() ? ".PP" : roff(line)) + '\n';
  }
  return out + (is_laid_out ? ".fi\n" : "");
}

constexpr std::string_view kWholeManual =
    "The whole manual is in share/doc/fabscope, under the same prefix as the program.\n";

}  // namespace

std::string main_man_page(std::span<const CommandDescription> commands) {
  std::string out =
      page_head("fabscope", "find what is wrong with an RDMA fabric, and name the cable, host or flow") +
      ".SH SYNOPSIS\n\\fBfabscope\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n"
      ".SH DESCRIPTION\nfabscope reads InfiniBand, RoCE and Omni\\-Path fabrics, hosts and packet captures.\n"
      "Start with \\fBfabscope check\\fR.\n.SH COMMANDS\n";
  for (const CommandDescription& command : commands)
    out += tagged("fabscope-" + command.manual.name + "(1)", "", command.manual.summary);
  out +=
      ".SH DROP\\-INS\nEach is reached as \\fBfabscope\\fR \\fINAME\\fR or through a link of that name, and "
      "has its own\n"
      "\\fB\\-\\-help\\fR.\nTo use them in place of the originals, put lib/fabscope/bin first in PATH.\n";
  for (const DropIn& drop_in : Registry::instance().drop_ins)
    out += tagged(drop_in.name, "", drop_in.summary);
  return out + ".SH SEE ALSO\n" + std::string(kWholeManual);
}

std::string man_page(const CommandDescription& command) {
  const Command::Manual& manual = command.manual;
  std::string out = page_head("fabscope-" + manual.name, manual.summary) +
                    fmt::format(".SH SYNOPSIS\n\\fBfabscope {}\\fR [\\fIOPTION\\fR]...", manual.name);
  for (const Option& option : command.options) {
    if (option.is_positional())
      out += fmt::format(" [\\fI{}\\fR]{}", option.names, option.repeats() ? "..." : "");
  }
  out += "\n.SH OPTIONS\n";
  for (const Option& option : command.options)
    out += tagged(fmt::format("{}", fmt::join(split_at_commas({&option.names, 1}), ", ")), option.value_name,
                  option.help);
  return out + ".SH USE\n" + footer_roff(manual.footer) + ".SH SEE ALSO\n\\fBfabscope\\fR(1).\n" +
         std::string(kWholeManual);
}

}  // namespace fabscope::cli
