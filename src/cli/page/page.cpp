#include "cli/page/page.h"

#include <filesystem>
#include <set>

#include "base/os/output.h"
#include "base/text/text.h"
#include "packets/trace/trace.h"
#include "page/page.h"

namespace fabscope::cli {
namespace {

/// Empty if any of them cannot be read again.
std::vector<input::DeferredFile> files_of(const model::Capture& capture,
                                          std::span<const input::DeferredFile> all) {
  const std::set<std::string_view> names(capture.files.begin(), capture.files.end());
  std::vector<input::DeferredFile> files;
  std::ranges::copy_if(all, std::back_inserter(files),
                       [&](const auto& file) { return names.contains(file.name); });
  if (!std::ranges::all_of(files, &input::DeferredFile::can_be_read_again)) files.clear();
  return files;
}

std::vector<model::FlowTrace> traces_for(const model::Evidence& evidence, const model::Verdict& verdict,
                                         std::span<const input::DeferredFile> all_files) {
  const std::vector<const model::Flow*> wanted = page::flows_to_draw(evidence, verdict);
  std::vector<model::FlowTrace> traces;
  for (const model::Capture& capture : evidence.captures) {
    std::vector<const model::Flow*> flows;
    for (const model::Flow& flow : capture.flows) {
      if (std::ranges::count(wanted, &flow) > 0) flows.push_back(&flow);
    }
    if (flows.empty()) continue;
    if (const auto files = files_of(capture, all_files); !files.empty()) {
      std::ranges::move(packets::trace_flows(capture, files, flows), std::back_inserter(traces));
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
                    const model::Thresholds& thresholds, std::span<const input::DeferredFile> captures) {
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
