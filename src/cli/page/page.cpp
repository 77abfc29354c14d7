#include "cli/page/page.h"

#include <filesystem>

#include "base/os/output.h"
#include "base/text/text.h"
#include "packets/trace/trace.h"
#include "page/page.h"

namespace fabscope::cli {
namespace {

bool can_be_read_again(const model::Capture& capture, const std::vector<std::string>& given) {
  return std::ranges::all_of(capture.files, [&](const std::string& file) {
    std::error_code missing;
    return std::ranges::count(given, file) > 0 && std::filesystem::is_regular_file(file, missing);
  });
}

std::vector<model::FlowTrace> traces_for(const model::Evidence& evidence, const model::Verdict& verdict,
                                         const std::vector<std::string>& given) {
  const std::vector<const model::Flow*> wanted = page::flows_to_draw(evidence, verdict);
  std::vector<model::FlowTrace> traces;
  for (const model::Capture& capture : evidence.captures) {
    std::vector<const model::Flow*> flows;
    for (const model::Flow& flow : capture.flows) {
      if (std::ranges::count(wanted, &flow) > 0) flows.push_back(&flow);
    }
    if (flows.empty()) continue;
    if (can_be_read_again(capture, given)) {
      std::ranges::move(packets::trace_flows(capture, flows), std::back_inserter(traces));
      continue;
    }
    for (const model::Flow* flow : flows)
      traces.push_back(
          {.flow = flow,
           .source = capture.name(),
           .obstacle = "the capture came through a pipe, which can be read only once; save it to a file"});
  }
  std::ranges::sort(traces, {},
                    [&](const model::FlowTrace& trace) { return std::ranges::find(wanted, trace.flow); });
  return traces;
}

constexpr OutputKind kPageOutput{
    "a page", [](File file) { return lower_case(file.peek(page::kDoctype.size())) == page::kDoctype; }};

}  // namespace

Result<> write_page(const std::string& path, const model::Evidence& evidence, const model::Verdict& verdict,
                    const model::Thresholds& thresholds, const std::vector<std::string>& captures) {
  const std::vector<model::FlowTrace> traces = traces_for(evidence, verdict, captures);
  const std::string text = page::render(
      {evidence, verdict, traces, std::chrono::system_clock::now(), FABSCOPE_VERSION, thresholds});
  return write_output(path, kPageOutput, text);
}

Result<> replace_page_by_failure(const std::string& path, std::string_view why) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return {};
  return write_page(path, {}, {.coverage = {.doubts = {std::string(why)}}}, {}, {});
}

}  // namespace fabscope::cli
