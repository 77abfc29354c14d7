// fabscope-mpi: carries the messages of `fabscope mesh`, which starts it, between the ranks.
//
// It needs nothing but MPI, so that a site can build it against its own:
//
//     mpicxx -O2 -o fabscope-mpi /usr/share/fabscope/fabscope-mpi.cpp
//
// Its argument is a socket to its parent. A message there is its length in 8 bytes of the host's order, and
// then its text. The relay starts with "VERSION RANK SIZE", and a line for the host of each rank. After that:
//
//     "RANK\nTEXT"     from the parent, is for that rank; to the parent, came from that rank
//     "user UID GID"   from the parent: give up root
//     "end"            from the parent: leave MPI, once every rank that it has sent to does too
//
// No call waits for another rank, so one that hangs holds up no message but its own.
#include <grp.h>
#include <ifaddrs.h>
#include <mpi.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kMessageTag = 0;
/// The last that a rank sends to another, so that none is left in flight when MPI ends.
constexpr int kGoodbyeTag = 1;

class Relay {
 public:
  explicit Relay(int socket) : socket_(socket) {
    constexpr int kNameSize = HOST_NAME_MAX + 1;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    // So that a rank can be named even if its fabscope never answers.
    std::vector<char> own(kNameSize);
    std::vector<char> all(own.size() * static_cast<std::size_t>(size));
    gethostname(own.data(), own.size() - 1);
    MPI_Allgather(own.data(), kNameSize, MPI_CHAR, all.data(), kNameSize, MPI_CHAR, MPI_COMM_WORLD);
    std::string greeting = "2 " + std::to_string(rank_) + ' ' + std::to_string(size) + '\n';
    for (std::size_t at = 0; at < all.size(); at += own.size()) greeting += std::string(&all[at]) + '\n';
    tell_fabscope(greeting);
  }

  /// MPI's own waits spin, which would take a processor from the tests.
  void run() {
    constexpr long kShortestNap = 50'000;
    constexpr long kLongestNap = 4'000'000;
    timespec nap = {0, kShortestNap};
    while (!is_ending_ || !transfers_.empty() || goodbyes_ < partners_.size()) {
      // Some libraries look at the network only on every few calls.
      bool was_busy = start_receiving();
      was_busy = start_receiving() || was_busy;
      was_busy = finish_transfers() || was_busy;
      nap.tv_nsec = was_busy ? kShortestNap : std::min(2 * nap.tv_nsec, kLongestNap);
      pollfd parent = {socket_, POLLIN, 0};
      if (ppoll(&parent, 1, &nap, nullptr) <= 0) continue;
      obey(hear_fabscope());
      nap.tv_nsec = kShortestNap;
    }
  }

 private:
  struct Transfer {
    std::string text;
    MPI_Request request = MPI_REQUEST_NULL;
    /// Negative unless it is a message for fabscope.
    int from = -1;
  };

  /// fabscope has a limit on each of its waits, and closes the socket when one runs out.
  [[noreturn]] static void abandon() {
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::_Exit(1);
  }

  void obey(const std::string& message) {
    std::istringstream head(message.substr(0, message.find('\n')));
    std::string word;
    head >> word;
    if (word == "end") {
      is_ending_ = true;
      for (const int partner : partners_) start_sending(partner, kGoodbyeTag, "");
    } else if (word == "user") {
      uid_t user = 0;
      gid_t group = 0;
      head >> user >> group;
      if (setgroups(0, nullptr) != 0 || setgid(group) != 0 || setuid(user) != 0)
        std::perror("fabscope-mpi: cannot give up root");
      // The kernel forgets this when the user changes.
      prctl(PR_SET_PDEATHSIG, SIGKILL);
    } else if (std::stoi(word) == rank_) {
      tell_fabscope(message);
    } else {
      partners_.insert(std::stoi(word));
      start_sending(std::stoi(word), kMessageTag, message.substr(word.size() + 1));
    }
  }

  void start_sending(int to, int tag, const std::string& text) {
    if (text.size() > INT_MAX) abandon();
    transfers_.emplace_back();
    Transfer& transfer = transfers_.back();
    transfer.text = text;
    MPI_Isend(transfer.text.data(), static_cast<int>(text.size()), MPI_CHAR, to, tag, MPI_COMM_WORLD,
              &transfer.request);
  }

  bool start_receiving() {
    int found = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    if (found == 0) return false;
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    transfers_.emplace_back();
    Transfer& transfer = transfers_.back();
    transfer.text.resize(static_cast<std::size_t>(size));
    if (status.MPI_TAG == kMessageTag) transfer.from = status.MPI_SOURCE;
    if (status.MPI_TAG == kGoodbyeTag) ++goodbyes_;
    MPI_Irecv(&transfer.text[0], size, MPI_CHAR, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
              &transfer.request);
    return true;
  }

  bool finish_transfers() {
    const std::size_t before = transfers_.size();
    transfers_.remove_if([this](Transfer& transfer) {
      int done = 0;
      MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE);
      if (done != 0 && transfer.from >= 0 && !is_ending_)
        tell_fabscope(std::to_string(transfer.from) + '\n' + transfer.text);
      return done != 0;
    });
    return transfers_.size() < before;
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
  /// A list, since MPI holds the address of each text.
  std::list<Transfer> transfers_;
  std::set<int> partners_;
  std::size_t goodbyes_ = 0;
  bool is_ending_ = false;
};

/// A link-local IPv6 address does not count, since MPI cannot use one.
bool has_only_loopback() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return false;
  bool has_other = false;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    const auto* six = reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr);
    const int family = entry->ifa_addr->sa_family;
    has_other = has_other || family == AF_INET || (family == AF_INET6 && six->sin6_scope_id == 0);
  }
  freeifaddrs(first);
  return !has_other;
}

void set_unless_set(const char* variable, const char* value) {
  setenv(variable, value, 0);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only fabscope writes to the socket
  char* end = nullptr;
  const long socket = argc == 2 ? std::strtol(argv[1], &end, 10) : 0;
  if (socket <= 0 || *end != '\0') {
    static_cast<void>(std::fputs("fabscope-mpi: run 'fabscope mesh', which starts this program\n", stderr));
    return 2;
  }
  // Open MPI would otherwise take the fabric that is under test.
  set_unless_set("OMPI_MCA_pml", "ob1");
  set_unless_set("OMPI_MCA_btl", "tcp,self");
  // Its TCP leaves out loopback, which is of no use between hosts.
  if (has_only_loopback()) set_unless_set("OMPI_MCA_btl_tcp_if_include", "127.0.0.0/8");
  MPI_Init(&argc, &argv);
  Relay(static_cast<int>(socket)).run();
  MPI_Finalize();
  return 0;
}
