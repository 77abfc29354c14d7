#include "bench/session/socket_streams.h"

#include <netinet/in.h>
#include <netinet/udp.h>

#include "verbs/memory.h"

namespace fabscope::bench {
namespace {

class SocketStream : public TestStream {
 protected:
  SocketStream(const Job& job, Descriptor socket, std::size_t inbox_size)
      : TestStream(job),
        socket_(std::move(socket)),
        source_(allocate(Payload::room_for(job.size))),
        inbox_(allocate(inbox_size)),
        payload_(source_.bytes()),
        receive_flags_(job.side().waiting == Waiting::poll ? MSG_DONTWAIT : 0) {}

  /// For a call that has failed. Returns if it was only woken.
  void check_errno(std::string_view step) const {
    if (errno == EINTR || errno == EAGAIN || stopped()) return;
    const bool too_long = errno == EMSGSIZE;
    give_up(step, errno_text(), too_long ? "Use a smaller message, or a larger socket buffer." : "");
  }

  /// Unless messages are checked they are all the same, and so stay in the cache.
  [[nodiscard]] MutableBytes outgoing(std::uint64_t index) const {
    const std::size_t offset = job_.plan.verify ? Payload::offset_of(static_cast<std::uint8_t>(index)) : 0;
    return source_.bytes().subspan(offset, job_.size);
  }

  Descriptor socket_;
  verbs::Pages source_, inbox_;
  Payload payload_;
  int receive_flags_;

 private:
  static verbs::Pages allocate(std::size_t size) {
    return need(verbs::Pages::allocate(size), "allocating buffers");
  }
};

class ConnectedStream final : public SocketStream {
 public:
  ConnectedStream(const Job& job, Descriptor socket)
      : SocketStream(job, std::move(socket), keeps_messages(job) ? job.size : kReadSize) {}

  void run() override {
    if (test_.shape == Shape::one_way) return job_.is_client ? pour() : drain();
    const auto send = [&](std::uint8_t number) { return send_whole(outgoing(number)); };
    const auto receive = [&] { return receive_whole() ? std::optional<std::uint8_t>(0) : std::nullopt; };
    const auto settle = [&] { inspect(inbox_.bytes(), received.messages.get() - 1, payload_); };
    job_.is_client ? ping(send, receive, settle) : pong(send, receive, settle);
  }

 private:
  static constexpr std::size_t kReadSize = std::size_t{256} << 10;

  /// Otherwise the receiver reads as much as there is, whatever size it was written in.
  static bool keeps_messages(const Job& job) {
    return job.plan.verify || job.plan.test().shape == Shape::latency;
  }

  void pour() {
    for (std::uint64_t index = 0; running() && index < job_.limit() && send_whole(outgoing(index)); ++index)
      sent.last.set(Clock::now());
  }

  void drain() {
    while (!stopped()) {
      if (job_.plan.verify) {
        if (!receive_whole()) return;
        inspect(inbox_.bytes(), received.messages.get() - 1, payload_);
      } else {
        const std::size_t count = receive_some(inbox_.bytes());
        if (count == 0) continue;
        received.bytes.add(count);
        received.messages.set(received.bytes.get() / job_.size);
        if (job_.plan.touch) touch(inbox_.bytes().first(count));
      }
      received.last.set(Clock::now());
    }
  }

  bool send_whole(Bytes rest) {
    while (!rest.empty()) {
      if (stopped()) return false;
      const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (count < 0) check_errno("sending");
      rest = rest.subspan(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    sent.add(1, job_.size);
    return true;
  }

  bool receive_whole() {
    for (MutableBytes rest = inbox_.bytes(); !rest.empty(); rest = rest.subspan(receive_some(rest))) {
      if (stopped()) return false;
    }
    received.add(1, job_.size);
    return true;
  }

  std::size_t receive_some(MutableBytes into) {
    const ssize_t count = recv(socket_.get(), into.data(), into.size(), receive_flags_);
    if (count > 0) return static_cast<std::size_t>(count);
    if (count < 0) check_errno("receiving");
    if (count == 0 && !stopped()) give_up("receiving", "the peer closed the data connection");
    return 0;
  }
};

class DatagramStream final : public SocketStream {
 public:
  DatagramStream(const Job& job, Descriptor socket, std::optional<HostBytes> awaited)
      : SocketStream(job, std::move(socket), std::size_t{job.size} * (job.plan.verify ? batch_for(job) : 1)),
        awaited_(awaited),
        batch_(batch_for(job)) {
    for (std::size_t slot = 0; slot < batch_; ++slot) {
      pieces_[slot] = {&inbox_.bytes()[job.plan.verify ? slot * job.size : 0], job.size};
      headers_[slot].msg_hdr = {.msg_iov = &pieces_[slot], .msg_iovlen = 1};
    }
  }

  void run() override {
    if (awaited_ && !meet_sender(*awaited_)) return;
    if (test_.shape == Shape::one_way) return job_.is_client ? pour() : drain();
    Bytes latest;
    const auto send = [&](std::uint8_t number) {
      const Bytes message = payload_.message(number);
      while (!stopped() &&
             !count_sent(::send(socket_.get(), message.data(), message.size(), 0) < 0 ? -1 : 1)) {
      }
      return !stopped();
    };
    const auto receive = [&]() -> std::optional<std::uint8_t> {
      socklen_t size = sizeof senders_[0];
      const ssize_t count =
          recvfrom(socket_.get(), inbox_.bytes().data(), job_.size, receive_flags_,
                   rds_peer_ ? reinterpret_cast<sockaddr*>(senders_.data()) : nullptr, &size);
      if (count < 0) tolerate(received, "receiving");
      if (count <= 0 || is_from_stranger(0)) return std::nullopt;
      latest = inbox_.bytes().first(static_cast<std::size_t>(count));
      received.add(1, latest.size());
      return latest[0];
    };
    const auto settle = [&] { inspect(latest, received.messages.get() - 1, payload_); };
    job_.is_client ? ping(send, receive, settle) : pong(send, receive, settle);
  }

 private:
  /// Even if the kernel or the adapter cuts it into several datagrams.
  static constexpr std::size_t kLargestSend = kLargestDatagram;

  static std::size_t batch_for(const Job& job) {
    // RDS refuses the flag with which the kernel passes on all but the last of a batch.
    if (job.plan.test().transport == Transport::rds && job.is_client) return 1;
    return std::clamp<std::size_t>(kLargestSend / job.size, 1, job.plan.batch);
  }

  /// Connects to the first sender on `host`, so that nobody else can add to the count or be answered.
  bool meet_sender(const HostBytes& host) {
    while (!stopped()) {
      sockaddr_storage storage{};
      socklen_t size = sizeof storage;
      auto* sender = reinterpret_cast<sockaddr*>(&storage);
      if (recvfrom(socket_.get(), nullptr, 0, MSG_PEEK, sender, &size) < 0) {
        check_errno("receiving");
      } else if (SocketAddress(sender, size).host() != host) {
        recv(socket_.get(), nullptr, 0, 0);
      } else {
        if (connect(socket_.get(), sender, size) != 0) give_up("answering the client", errno_text());
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool is_from_stranger(std::size_t slot) const {
    return rds_peer_ &&
           SocketAddress(reinterpret_cast<const sockaddr*>(&senders_[slot]), sizeof senders_[slot]).host() !=
               rds_peer_;
  }

  /// ICMP errors, packet filters and full queues cost a datagram, and need not end the test.
  void tolerate(Meter& meter, std::string_view step) const {
    const bool smaller_path = errno == EMSGSIZE && test_.transport == Transport::udp;
    constexpr std::array kPassing{ECONNREFUSED, EHOSTUNREACH, ENETUNREACH, ENOBUFS, EPERM};
    if (!smaller_path && std::ranges::count(kPassing, errno) == 0) return check_errno(step);
    meter.errors.add(1);
  }

  bool count_sent(int messages) {
    if (messages < 0) tolerate(sent, "sending");
    if (messages > 0)
      sent.add(static_cast<unsigned>(messages), std::uint64_t{job_.size} * static_cast<unsigned>(messages));
    return messages > 0;
  }

  /// One trip through the stack for all of them, which leave as separate datagrams.
  int send_segmented(std::size_t count) {
    const msghdr header{.msg_iov = pieces_.data(), .msg_iovlen = count};
    if (sendmsg(socket_.get(), &header, 0) >= 0) return static_cast<int>(count);
    if (errno != EINVAL && errno != EIO && errno != EMSGSIZE) return -1;
    // A datagram needs fragmenting, or the route cannot segment.
    segmenting_ = false;
    set_option(socket_, SOL_UDP, UDP_SEGMENT, 0);
    return 0;
  }

  void pour() {
    segmenting_ = test_.transport == Transport::udp && batch_ > 1 &&
                  set_option(socket_, SOL_UDP, UDP_SEGMENT, static_cast<int>(job_.size));
    for (std::uint64_t done = 0; running() && done < job_.limit(); done = sent.messages.get()) {
      const std::size_t count = std::min<std::uint64_t>(batch_, job_.limit() - done);
      for (std::size_t slot = 0; slot < count; ++slot) pieces_[slot].iov_base = outgoing(done + slot).data();
      const int taken = segmenting_
                            ? send_segmented(count)
                            : sendmmsg(socket_.get(), headers_.data(), static_cast<unsigned>(count), 0);
      if (count_sent(taken)) sent.last.set(Clock::now());
    }
  }

  void drain() {
    while (!stopped()) {
      for (std::size_t slot = 0; rds_peer_ && slot < batch_; ++slot) {
        headers_[slot].msg_hdr.msg_name = &senders_[slot];
        headers_[slot].msg_hdr.msg_namelen = sizeof senders_[slot];
      }
      const int count = recvmmsg(socket_.get(), headers_.data(), static_cast<unsigned>(batch_),
                                 MSG_WAITFORONE | receive_flags_, nullptr);
      if (count < 0) {
        tolerate(received, "receiving");
        continue;
      }
      received.last.set(Clock::now());
      for (std::size_t slot = 0; slot < static_cast<std::size_t>(count); ++slot) {
        if (is_from_stranger(slot)) continue;
        const mmsghdr& header = headers_[slot];
        const Bytes message(static_cast<std::uint8_t*>(header.msg_hdr.msg_iov->iov_base), header.msg_len);
        inspect(message, received.messages.get(), payload_);
        received.add(1, message.size());
      }
    }
  }

  std::optional<HostBytes> awaited_;
  /// Unlike one of UDP, an RDS socket that is connected still takes datagrams from anyone.
  std::optional<HostBytes> rds_peer_ = test_.transport == Transport::rds
                                           ? std::optional(SocketAddress::peer_of(socket_).host())
                                           : std::nullopt;
  std::array<sockaddr_in6, kLargestBatch> senders_{};
  std::size_t batch_;
  bool segmenting_ = false;
  std::array<iovec, kLargestBatch> pieces_{};
  std::array<mmsghdr, kLargestBatch> headers_{};
};

}  // namespace

std::unique_ptr<TestStream> connected_stream(const Job& job, Descriptor socket) {
  return std::make_unique<ConnectedStream>(job, std::move(socket));
}

std::unique_ptr<TestStream> datagram_stream(const Job& job, Descriptor socket,
                                            std::optional<HostBytes> awaited) {
  return std::make_unique<DatagramStream>(job, std::move(socket), awaited);
}

}  // namespace fabscope::bench
