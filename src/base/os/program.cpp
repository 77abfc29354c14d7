#include "base/os/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/os/descriptor.h"
#include "base/os/interrupt.h"
#include "base/text/units.h"

namespace fabscope {
namespace {

constexpr int kChildPollMilliseconds = 10;

/// Standard output, and standard error.
using ChildPipes = std::array<Descriptor, 2>;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

/// The child leads a process group of its own.
Result<pid_t> spawn(Program& program, ChildPipes& read_ends) {
  ChildPipes write_ends;
  for (std::size_t index = 0; index < read_ends.size(); ++index) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot be started: {}", errno_text());
    read_ends[index] = Descriptor(ends[0]);
    write_ends[index] = Descriptor(ends[1]);
  }
  std::vector<std::string> environment = environment_with(program.variables);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, write_ends[0].get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, write_ends[1].get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.arguments.front().c_str(), &files, &attributes,
                   null_terminated(program.arguments).data(), null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT) return fail("is not in PATH");
  if (error != 0) return fail("cannot be started: {}", std::generic_category().message(error));
  return child;
}

/// Waits a moment for either pipe, and closes one that has ended. False if neither was ready.
bool read_some(ChildPipes& pipes, ProgramOutput& output) {
  std::array<pollfd, 2> waits{{{pipes[0].get(), POLLIN, 0}, {pipes[1].get(), POLLIN, 0}}};
  if (poll(waits.data(), waits.size(), kChildPollMilliseconds) <= 0) return false;
  std::array<char, 65536> chunk{};
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].revents == 0) continue;
    const ssize_t count = read(waits[index].fd, chunk.data(), chunk.size());
    if (count > 0)
      (index == 0 ? output.out : output.err).append(chunk.data(), static_cast<std::size_t>(count));
    if (count == 0) pipes[index] = Descriptor();
  }
  return true;
}

/// It does not wait for the pipes to close, since something that the child left running may hold them.
Result<ProgramOutput> collect_output(const Program& program, pid_t child, ChildPipes& pipes) {
  const auto deadline = std::chrono::steady_clock::now() + program.time_limit;
  ProgramOutput output;
  int status = 0;
  for (bool has_ended = false; read_some(pipes, output) || !has_ended;) {
    if (interrupted()) return fail("was interrupted");
    if (std::max(output.out.size(), output.err.size()) > program.max_bytes)
      return fail("printed more than {}", readable_bytes(static_cast<double>(program.max_bytes)));
    if (std::chrono::steady_clock::now() > deadline)
      return fail("did not answer in {}", readable(program.time_limit));
    has_ended = has_ended || waitpid(child, &status, WNOHANG) != 0;
  }
  if (interrupted()) return fail("was interrupted");
  output.succeeded = status == 0;
  return output;
}

/// One that is stuck in the kernel is left behind.
void kill_group(pid_t child) {
  constexpr int kMaxPolls = 100;
  kill(-child, SIGKILL);
  for (int polls = 0; polls < kMaxPolls && waitpid(child, nullptr, WNOHANG) == 0; ++polls)
    poll(nullptr, 0, kChildPollMilliseconds);
}

}  // namespace

Result<ProgramOutput> run_program(Program program) {
  ChildPipes pipes;
  const Result<pid_t> child = spawn(program, pipes);
  Result<ProgramOutput> output = child ? collect_output(program, *child, pipes) : fail(child.error());
  if (output) return output;
  if (child) kill_group(*child);
  return fail("{} {}", program.arguments.front(), output.error().message);
}

}  // namespace fabscope
