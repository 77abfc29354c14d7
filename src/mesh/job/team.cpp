#include "mesh/job/team.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "bench/net.h"

namespace fabscope::mesh {
namespace {

/// For MPI to start on, or to end on, thousands of hosts.
constexpr Duration kLaunchLimit = 10min;

class RelayTeam final : public Team {
 public:
  RelayTeam(Descriptor socket, pid_t relay) : socket_(std::move(socket)), relay_(relay) {}
  RelayTeam(const RelayTeam&) = delete;
  RelayTeam& operator=(const RelayTeam&) = delete;

  /// A launcher takes a rank that leaves before MPI has ended for one that crashed. If the job is not over,
  /// the relay aborts it on finding the socket shut.
  ~RelayTeam() override {
    shutdown(socket_.get(), SHUT_WR);
    bench::wait_until(socket_.get(), POLLRDHUP, bench::Clock::now() + (is_over_ ? kLaunchLimit : 5s));
    kill(relay_, SIGKILL);
    waitpid(relay_, nullptr, 0);
  }

  Result<> meet() {
    const Result<std::string> greeting = hear(kLaunchLimit);
    if (!greeting) return fail(greeting.error());
    unsigned version = 0;
    std::istringstream(*greeting) >> version >> rank >> size;
    if (version != 1 || rank >= size)
      return fail("fabscope-mpi is from another release of fabscope; build it again");
    return {};
  }

  Result<std::string> share(const std::string& order, Duration limit) override {
    if (const Result<> told = rank == 0 ? tell(order, limit) : Result<>{}; !told) return fail(told.error());
    Result<std::string> heard = hear(limit);
    is_over_ = heard && heard->empty();
    return heard;
  }

  Result<std::string> collect(const std::string& answer, Duration limit) override {
    if (const Result<> told = tell(answer, limit); !told) return fail(told.error());
    return rank == 0 ? hear(limit) : Result<std::string>("");
  }

 private:
  Result<> move(MutableBytes bytes, bool sending, Duration limit) const {
    const bench::Instant deadline = bench::Clock::now() + limit;
    while (!bytes.empty()) {
      if (bench::Clock::now() > deadline) return fail("the other ranks said nothing for {}", readable(limit));
      if (!bench::wait_until(socket_.get(), sending ? POLLOUT : POLLIN, deadline)) continue;
      const ssize_t count = sending
                                ? send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL)
                                : recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (count <= 0) return fail("{}", interrupted() ? "interrupted" : "fabscope-mpi has stopped");
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return {};
  }

  Result<> tell(const std::string& text, Duration limit) const {
    std::vector<std::uint8_t> bytes(sizeof(std::uint64_t) + text.size());
    store<std::uint64_t>(bytes.data(), text.size(), std::endian::native);
    std::ranges::copy(text, bytes.begin() + sizeof(std::uint64_t));
    return move(bytes, true, limit);
  }

  Result<std::string> hear(Duration limit) const {
    std::array<std::uint8_t, sizeof(std::uint64_t)> head{};
    if (const Result<> got = move(head, false, limit); !got) return fail(got.error());
    const auto length = load<std::uint64_t>(head.data(), std::endian::native);
    if (length > INT32_MAX) return fail("fabscope-mpi sent a message of over 2 GiB");
    std::vector<std::uint8_t> bytes(length);
    if (const Result<> got = move(bytes, false, limit); !got) return fail(got.error());
    return std::string(as_text(bytes));
  }

  Descriptor socket_;
  pid_t relay_;
  bool is_over_ = false;
};

std::string relay_path() {
  const char* named = std::getenv("FABSCOPE_MPI");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (named != nullptr && *named != '\0') return named;
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("fabscope-mpi");
}

}  // namespace

Result<std::unique_ptr<Team>> join_mpi_job() {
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
  std::optional<Descriptor> theirs(ends[1]);
  const std::string number = std::to_string(ends[1]);
  const pid_t relay = fork();
  if (relay < 0) return fail("cannot start {}: {}", path, errno_text());
  if (relay == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(ends[1], F_SETFD, 0);
    execl(path.c_str(), path.c_str(), number.c_str(), nullptr);
    _exit(1);
  }
  theirs.reset();
  auto team = std::make_unique<RelayTeam>(std::move(ours), relay);
  if (const Result<> met = team->meet(); !met) return fail(met.error());
  return std::unique_ptr<Team>(std::move(team));
}

}  // namespace fabscope::mesh
