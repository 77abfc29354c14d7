// fabscope-mpi: carries the orders and the answers of `fabscope mesh`, which starts it, between the ranks.
//
// It needs nothing but MPI, so that a site can build it against its own:
//
//     mpicxx -O2 -o fabscope-mpi /usr/share/fabscope/fabscope-mpi.cpp
//
// Its argument is a socket to its parent. A message there is its length in 8 bytes of the host's order, and
// then its text. The first says "VERSION RANK SIZE". After that, rank 0 gives an order, every rank is told
// it, every rank answers, and rank 0 is told the answers one after another. An empty order is the last.
#include <mpi.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

/// Messages go down and up a tree, so that no rank needs a connection to each of thousands.
constexpr int kBranches = 8;

class Relay {
 public:
  explicit Relay(int socket) : socket_(socket) {
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int child = (rank_ * kBranches) + 1; child < size && children_.size() < kBranches; ++child)
      children_.push_back(child);
    tell_fabscope("1 " + std::to_string(rank_) + ' ' + std::to_string(size));
  }

  /// False after the last order.
  [[nodiscard]] bool carry() const {
    const int parent = (rank_ - 1) / kBranches;
    const std::string order = rank_ == 0 ? hear_fabscope() : receive(parent);
    for (const int child : children_) send(child, order);
    tell_fabscope(order);
    if (order.empty()) return false;
    std::string answers = hear_fabscope();
    for (const int child : children_) answers += receive(child);
    rank_ == 0 ? tell_fabscope(answers) : send(parent, answers);
    return true;
  }

 private:
  /// fabscope has a limit on each of its waits, and closes the socket when one runs out.
  [[noreturn]] static void abandon() {
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::_Exit(1);
  }

  /// MPI's own waits spin, which would take a processor from the tests.
  template <typename IsDone>
  void sleep_until(IsDone is_done) const {
    constexpr long kLongestNap = 4'000'000;
    pollfd closed{socket_, POLLRDHUP, 0};
    for (timespec nap{0, 50'000}; !is_done(); nap.tv_nsec = std::min(2 * nap.tv_nsec, kLongestNap)) {
      // Some libraries look at the network only on every few calls.
      if (is_done()) return;
      if (ppoll(&closed, 1, &nap, nullptr) > 0) abandon();
    }
  }

  void complete(MPI_Request request) const {
    sleep_until([&] {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
  }

  void send(int to, const std::string& text) const {
    if (text.size() > INT_MAX) abandon();
    MPI_Request request{};
    MPI_Isend(text.data(), static_cast<int>(text.size()), MPI_CHAR, to, 0, MPI_COMM_WORLD, &request);
    complete(request);
  }

  [[nodiscard]] std::string receive(int from) const {
    MPI_Status status{};
    sleep_until([&] {
      int found = 0;
      MPI_Iprobe(from, 0, MPI_COMM_WORLD, &found, &status);
      return found != 0;
    });
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    std::string text(static_cast<std::size_t>(size), '\0');
    MPI_Request request{};
    MPI_Irecv(&text[0], size, MPI_CHAR, from, 0, MPI_COMM_WORLD, &request);
    complete(request);
    return text;
  }

  template <typename Move>
  static void move_all(std::size_t size, Move move) {
    for (std::size_t done = 0; done < size;) {
      const ssize_t count = move(done);
      if (count == 0 || (count < 0 && errno != EINTR)) abandon();
      if (count > 0) done += static_cast<std::size_t>(count);
    }
  }

  void tell_fabscope(const std::string& text) const {
    const std::uint64_t size = text.size();
    const std::string all = std::string(reinterpret_cast<const char*>(&size), sizeof size) + text;
    move_all(all.size(),
             [&](std::size_t at) { return ::send(socket_, &all[at], all.size() - at, MSG_NOSIGNAL); });
  }

  [[nodiscard]] std::string hear_fabscope() const {
    const auto fill = [&](char* into, std::size_t size) {
      move_all(size, [&](std::size_t at) { return recv(socket_, into + at, size - at, 0); });
    };
    std::uint64_t size = 0;
    fill(reinterpret_cast<char*>(&size), sizeof size);
    std::string text(size, '\0');
    fill(&text[0], text.size());
    return text;
  }

  int socket_;
  int rank_ = 0;
  std::vector<int> children_;
};

}  // namespace

int main(int argc, char** argv) {
  char* end = nullptr;
  const long socket = argc == 2 ? std::strtol(argv[1], &end, 10) : 0;
  if (socket <= 0 || *end != '\0') {
    static_cast<void>(std::fputs("fabscope-mpi: run 'fabscope mesh', which starts this program\n", stderr));
    return 2;
  }
  // Open MPI would otherwise take the fabric that is under test. What the user has set stays.
  setenv("OMPI_MCA_pml", "ob1", 0);       // NOLINT(concurrency-mt-unsafe): there is one thread yet
  setenv("OMPI_MCA_btl", "tcp,self", 0);  // NOLINT(concurrency-mt-unsafe)
  MPI_Init(&argc, &argv);
  const Relay relay(static_cast<int>(socket));
  while (relay.carry()) {
  }
  MPI_Finalize();
  return 0;
}
