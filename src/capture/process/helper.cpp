#include "capture/process/helper.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>

namespace fabscope::capture {
namespace {

constexpr char kSucceeded = '+';
constexpr char kFailed = '-';

/// One of the two letters above and a text, with room for a descriptor.
struct Envelope {
  explicit Envelope(std::string& text) : part{text.data(), text.size()} {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;
  ~Envelope() = default;

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

void send_answer(int socket, const Result<Helper::Answer>& answer) {
  std::string text = answer ? kSucceeded + answer->text : kFailed + answer.error().message;
  Envelope envelope(text);
  if (answer && answer->descriptor) {
    const int descriptor = answer->descriptor.get();
    cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  } else {
    envelope.message.msg_controllen = 0;
  }
  // If the parent is gone, the next read says so.
  sendmsg(socket, &envelope.message, MSG_NOSIGNAL);
}

[[noreturn]] void serve(int socket, const std::function<std::unique_ptr<Helper::Job>()>& make_job) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  setsid();
  // The other ends of a pipeline must see it close when the parent closes it.
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nothing.get(), STDIN_FILENO);
  dup2(nothing.get(), STDOUT_FILENO);

  std::unique_ptr<Helper::Job> job = make_job();
  for (std::uint32_t request = 0; recv(socket, &request, sizeof request, 0) == sizeof request;)
    send_answer(socket, job->answer(request));
  job.reset();
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<Helper>> Helper::start(std::string name, std::chrono::seconds patience,
                                              const std::function<std::unique_ptr<Job>()>& make_job) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot start {}: {}", name, errno_text());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const pid_t child = fork();
  if (child < 0) return fail("cannot start {}: {}", name, errno_text());
  if (child == 0) {
    close(ours.release());
    serve(theirs.get(), make_job);
  }
  return std::make_unique<Helper>(std::move(name), patience, std::move(ours), child);
}

bool Helper::await_message() const {
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  while (wait_for(socket_.get(), POLLIN, 1s) == 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

Helper::~Helper() {
  shutdown(socket_.get(), SHUT_WR);
  // An answer that came too late may still lie before the end.
  for (char late = 0; await_message();) {
    if (recv(socket_.get(), &late, 1, 0) > 0) continue;
    waitpid(child_, nullptr, 0);
    return;
  }
}

Result<Helper::Answer> Helper::ask(std::uint32_t request) {
  if (send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL) < 0) return fail("{} has ended", name_);
  if (!await_message()) return fail("{} did not answer in {} s", name_, patience_.count());

  std::string text(std::size_t{2} * PATH_MAX, '\0');
  Envelope envelope(text);
  const ssize_t size = recvmsg(socket_.get(), &envelope.message, MSG_CMSG_CLOEXEC);
  if (size <= 0) return fail("{} has ended", name_);
  int descriptor = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message))
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  Answer answer{text.substr(1, static_cast<std::size_t>(size) - 1), Descriptor(descriptor)};
  if (text.front() == kFailed) return fail(Error{answer.text});
  return answer;
}

}  // namespace fabscope::capture
