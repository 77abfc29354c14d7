#include "bench/protocol/control.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace fabscope::bench {
namespace {

constexpr std::string_view kTalking = "talking on the control connection";
constexpr std::size_t kMaxFrames = 16;
constexpr int kWithoutWaiting = MSG_DONTWAIT | MSG_NOSIGNAL;

/// An error from qperf, or from a fabscope that has not yet agreed on frames, is only text.
Failure::Kind kind_of_text(std::string_view text) {
  for (const char* words : {"bad request index", "unable to make S", "not supported by protocol",
                            "failed to find any InfiniBand", "failed to find InfiniBand"}) {
    if (text.find(words) != std::string_view::npos) return Failure::Kind::unsupported;
  }
  return text.starts_with("refused") ? Failure::Kind::refused : Failure::Kind::error;
}

}  // namespace

void send_urgent_error(const Descriptor& socket, std::string_view text) {
  ::send(socket.get(), &wire::qperf::kError, 1, MSG_OOB | kWithoutWaiting);
  ::send(socket.get(), text.data(), std::min(text.size(), wire::qperf::kLongestError), kWithoutWaiting);
  shutdown(socket.get(), SHUT_WR);
}

Control::Control(Descriptor socket, std::string_view peer, Duration timeout)
    : socket_(std::move(socket)),
      local_(SocketAddress::local_of(socket_)),
      remote_(SocketAddress::peer_of(socket_)),
      peer_(peer),
      timeout_(timeout) {
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
}

void Control::use_frames(Bytes already_read) {
  inbox_.assign(already_read.begin(), already_read.end());
  extended_ = true;
}

void Control::learn_answer() {
  wait_for([&] { return inbox_.size() >= kAcceptance.size(); }, "the answer to the request");
  extended_ = as_text(inbox_).starts_with(kAcceptance);
  if (extended_) inbox_.erase(inbox_.begin(), inbox_.begin() + kAcceptance.size());
}

void Control::send_bytes(Bytes bytes) {
  if (extended_) return send(Tag::record, bytes);
  write(bytes);
}

void Control::receive_bytes(MutableBytes into, std::string_view what) {
  if (extended_) {
    if (!wire::tagged::read(next_frame(Tag::record, what), into)) garbled(what);
    return;
  }
  wait_for([&] { return inbox_.size() >= into.size(); }, what);
  const auto end = inbox_.begin() + std::ssize(into);
  std::copy(inbox_.begin(), end, into.begin());
  inbox_.erase(inbox_.begin(), end);
}

void Control::expect(std::string_view phrase) {
  wire::tagged::Buffer heard(phrase.size());
  receive_bytes(heard, phrase);
  if (as_text(heard) != phrase) garbled(phrase);
}

wire::tagged::Buffer Control::next_frame(Tag tag, std::string_view what) {
  wait_for([&] { return !frames_.empty(); }, what);
  Frame frame = std::move(frames_.front());
  frames_.pop_front();
  if (frame.tag != tag) garbled(what);
  return std::move(frame.content);
}

void Control::wait_for(const std::function<bool()>& ready, std::string_view what) {
  const Instant deadline = Clock::now() + timeout_;
  const std::string step = fmt::format("waiting for {}", what);
  for (split_frames(); !ready(); listen(deadline)) {
    check_open(step);
    if (Clock::now() >= deadline)
      give_up(step, fmt::format("the {} said nothing for {}", peer_, readable(timeout_)));
  }
}

void Control::await(int other, std::string_view what, std::string_view advice) {
  const Instant deadline = Clock::now() + timeout_;
  const std::string step = fmt::format("waiting for {}", what);
  while (!listen(deadline, other)) {
    check_open(step);
    if (Clock::now() >= deadline)
      give_up(step, "nothing came for " + readable(timeout_), std::string(advice));
  }
}

void Control::check_open(std::string_view step) {
  split_frames();
  if (closed_) give_up(step, fmt::format("the {} closed the connection", peer_));
}

bool Control::listen(Instant until, int other) {
  if (cancelled_()) give_up(Failure::Kind::interrupted, "running the test", "interrupted");
  split_frames();
  std::array<pollfd, 2> watched{{{closed_ ? -1 : socket_.get(), POLLIN | POLLPRI, 0}, {other, POLLIN, 0}}};
  const timespec wait{0, std::clamp<Duration>(until - Clock::now(), 0s, 100ms).count()};
  if (ppoll(watched.data(), watched.size(), &wait, nullptr) <= 0) return false;
  if ((watched[0].revents & POLLPRI) != 0) take_urgent();
  if (watched[0].revents != 0) read_more();
  split_frames();
  return watched[1].revents != 0;
}

void Control::write(Bytes bytes) {
  const Instant deadline = Clock::now() + timeout_;
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), kWithoutWaiting);
    if (sent >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN) {
      const std::string cause = errno_text();
      listen(Clock::now());  // It may have said why.
      give_up(kTalking, fmt::format("the {} has gone: {}", peer_, cause));
    } else if (!wait_until(socket_.get(), POLLOUT, deadline)) {
      give_up(kTalking, fmt::format("the {} read nothing for {}", peer_, readable(timeout_)));
    }
  }
}

void Control::read_more() {
  std::array<std::uint8_t, 16384> chunk;  // NOLINT(*-member-init)
  const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count <= 0) {
    closed_ = count == 0 || errno != EAGAIN;
    return;
  }
  if (inbox_.size() > kLargestFrame) garbled("too much data");
  inbox_.insert(inbox_.end(), chunk.begin(), chunk.begin() + count);
  last_heard_ = Clock::now();
}

void Control::take_urgent() {
  char urgent = 0;
  if (recv(socket_.get(), &urgent, 1, MSG_OOB | MSG_DONTWAIT) != 1) return;
  if (urgent == wire::qperf::kFinished) {
    told_to_finish_ = true;
    return;
  }
  while (!closed_ && sockatmark(socket_.get()) == 0 && wait_until(socket_.get(), POLLIN, Clock::now()))
    read_more();
  inbox_.clear();
  const Instant deadline = Clock::now() + 1s;
  while (!closed_ && inbox_.size() < wire::qperf::kLongestError &&
         wait_until(socket_.get(), POLLIN, deadline))
    read_more();
  const std::string text(as_text(up_to(inbox_, wire::qperf::kLongestError)));
  inbox_.clear();
  throw Abort{{kind_of_text(text), "serving the request", text}, true};
}

void Control::split_frames() {
  using wire::tagged::kHeaderSize;
  while (extended_ && inbox_.size() >= kHeaderSize) {
    const std::size_t end = kHeaderSize + wire::tagged::length_in(inbox_);
    if (end > kLargestFrame || frames_.size() >= kMaxFrames) garbled("too much data");
    // What came before a failure may help to describe it, so that is read first.
    if (inbox_.size() < end || (static_cast<Tag>(inbox_[0]) == Tag::failure && !frames_.empty())) return;
    const auto last = inbox_.begin() + static_cast<std::ptrdiff_t>(end);
    Frame frame{static_cast<Tag>(inbox_[0]), {inbox_.begin() + kHeaderSize, last}};
    inbox_.erase(inbox_.begin(), last);
    if (frame.tag == Tag::failure) {
      Failure failure;
      if (!wire::tagged::read(frame.content, failure)) garbled("the report of a failure");
      throw Abort{std::move(failure), true};
    }
    // Only the latest place in the queue matters.
    if (frame.tag == Tag::turn && !frames_.empty() && frames_.back().tag == Tag::turn) frames_.pop_back();
    if (frame.tag != Tag::alive && frame.tag < Tag::failure) frames_.push_back(std::move(frame));
  }
}

void Control::garbled(std::string_view what) const {
  give_up(kTalking, fmt::format("the {} does not follow qperf's protocol (at: {})", peer_, what),
          "Check that the port belongs to qperf or fabscope.");
}

void Control::send_finished() const {
  ::send(socket_.get(), &wire::qperf::kFinished, 1, MSG_OOB | kWithoutWaiting);
}

void Control::report(const Failure& failure) {
  if (!extended_) {
    return send_urgent_error(socket_,
                             failure.advice.empty() ? failure.cause : failure.cause + ". " + failure.advice);
  }
  wire::tagged::Buffer frame;
  wire::tagged::write(frame, static_cast<std::uint8_t>(Tag::failure), failure);
  ::send(socket_.get(), frame.data(), frame.size(), kWithoutWaiting);
}

void Control::linger() {
  shutdown(socket_.get(), SHUT_WR);
  const Instant deadline = Clock::now() + 1s;
  while (!closed_ && Clock::now() < deadline && wait_until(socket_.get(), POLLIN, deadline)) {
    inbox_.clear();
    read_more();
  }
}

}  // namespace fabscope::bench
