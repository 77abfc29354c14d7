#include "cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text/text.h"

namespace fabscope::cli {
namespace {

constexpr std::size_t kBufferSize = 65'536;
constexpr int kPipeSize = 1 << 20;
constexpr std::size_t kWidestProse = 110;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
  return value == nullptr ? "" : value;
}

}  // namespace

Console::Console() {
  // If it is a pipe: at the usual 64 KiB, `decode` and its reader spend much of their time waking each other.
  fcntl(STDOUT_FILENO, F_SETPIPE_SZ, kPipeSize);
  if (!out_.is_terminal()) return;
  style_.colour = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
    style_.width = std::min<std::size_t>(size.ws_col, kWidestProse);
}

void Console::print(std::string_view text) {
  if (pending_.size() + text.size() <= kBufferSize) {
    pending_ += text;
    return;
  }
  flush();
  write(text);
}

bool Console::flush() {
  write(pending_);
  pending_.clear();
  return !failed_;
}

void Console::write(std::string_view text) {
  if (failed_) return;
  const Result<> written = out_.write(as_bytes(text));
  failed_ = !written;
  if (failed_) say("standard output: " + written.error().message);
}

void Console::say(std::string_view message) {
  const std::string line = "fabscope: " + printable(message) + '\n';
  static_cast<void>(std::fputs(line.c_str(), stderr));  // there is nowhere left to report a failure
}

bool Console::say(const std::vector<model::Problem>& problems) {
  bool lost_evidence = false;
  for (const model::Problem& problem : problems) {
    say((problem.loses_evidence ? "" : "warning: ") + problem.source + ": " + problem.text);
    lost_evidence = lost_evidence || problem.loses_evidence;
  }
  return lost_evidence;
}

}  // namespace fabscope::cli
