#include "mesh/job/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/bytes.h"
#include "bench/protocol/net.h"

namespace fabscope::mesh {
namespace {

constexpr std::size_t kLengthSize = sizeof(std::uint64_t);

std::string relay_path() {
  const char* named = std::getenv("FABSCOPE_MPI");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (named != nullptr && *named != '\0') return named;
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("fabscope-mpi");
}

}  // namespace

Result<std::unique_ptr<Relay>> Relay::start() {
  const std::string path = relay_path();
  if (access(path.c_str(), X_OK) != 0) {
    return fail(
        "cannot run {}: {}. It needs MPI; docs/mesh.md says how to build it, and FABSCOPE_MPI names it", path,
        errno_text());
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a socket: {}", errno_text());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const std::string number = std::to_string(ends[1]);
  const pid_t process = fork();
  if (process < 0) return fail("cannot start {}: {}", path, errno_text());
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(ends[1], F_SETFD, 0);
    execl(path.c_str(), path.c_str(), number.c_str(), nullptr);
    _exit(1);
  }
  return std::make_unique<Relay>(std::move(ours), process);
}

Relay::~Relay() {
  shutdown(socket_.get(), SHUT_RDWR);
  // Aborting the job takes it a moment, and is all that ends the others under some launchers.
  const bench::Instant deadline = bench::Clock::now() + 5s;
  while (waitpid(process_, nullptr, WNOHANG) == 0) {
    if (bench::Clock::now() > deadline) {
      kill(process_, SIGKILL);
      return;
    }
    poll(nullptr, 0, 10);
  }
}

void Relay::queue(std::string_view message) {
  std::array<std::uint8_t, kLengthSize> length{};
  put_bytes<std::uint64_t>(length.data(), message.size(), std::endian::native);
  outbox_.append(as_text(length)).append(message);
}

void Relay::transfer() {
  while (sent_ < outbox_.size()) {
    const ssize_t count =
        send(socket_.get(), &outbox_[sent_], outbox_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count <= 0) break;
    sent_ += static_cast<std::size_t>(count);
  }
  if (sent_ == outbox_.size()) outbox_.erase(0, std::exchange(sent_, 0));
  std::array<char, 65536> chunk;  // NOLINT(*-member-init)
  ssize_t count = 0;
  while ((count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT)) > 0)
    inbox_.append(chunk.data(), static_cast<std::size_t>(count));
  has_ended_ = has_ended_ || count == 0 || errno != EAGAIN;
}

std::optional<std::string> Relay::take() {
  if (inbox_.size() < kLengthSize) return std::nullopt;
  const auto length = load<std::uint64_t>(as_bytes(inbox_).data(), std::endian::native);
  if (inbox_.size() - kLengthSize < length) return std::nullopt;
  std::string message = inbox_.substr(kLengthSize, length);
  inbox_.erase(0, kLengthSize + length);
  return message;
}

short Relay::events() const { return outbox_.empty() ? POLLIN : POLLIN | POLLOUT; }

}  // namespace fabscope::mesh
