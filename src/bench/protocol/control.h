// The control connection of one test, to stock qperf or to another fabscope.
#pragma once

#include <deque>
#include <functional>

#include "bench/protocol/messages.h"
#include "bench/protocol/net.h"

namespace fabscope::bench {

/// Any call may throw Abort: on a timeout, on nonsense, or with a failure that the peer has reported.
/// Each `what` names the thing that is awaited, for the message.
class Control {
 public:
  /// `peer` is "client" or "server".
  Control(Descriptor socket, std::string_view peer, Duration timeout);

  [[nodiscard]] const SocketAddress& local() const { return local_; }
  [[nodiscard]] const SocketAddress& remote() const { return remote_; }
  [[nodiscard]] Duration timeout() const { return timeout_; }
  void set_timeout(Duration timeout) { timeout_ = timeout; }
  /// Asked at least ten times a second while waiting.
  void cancel_when(std::function<bool()> cancelled) { cancelled_ = std::move(cancelled); }

  /// Whether the peer is a fabscope, and frames are in use.
  [[nodiscard]] bool extended() const { return extended_; }
  /// For a server that has accepted the offer, and has read this much since.
  void use_frames(Bytes already_read);
  /// Waits for the server's first bytes, which show what it is.
  void learn_answer();

  // qperf's records, which travel in frames if those are in use.
  void send_bytes(Bytes bytes);
  void receive_bytes(MutableBytes into, std::string_view what);
  void expect(std::string_view phrase);
  template <typename Record>
  void send(const Record& record) {
    send_bytes(wire::qperf::encode(record));
  }
  template <typename Record>
  Record receive(std::string_view what) {
    wire::qperf::Encoded<Record> bytes{};
    receive_bytes(bytes, what);
    return wire::qperf::decode<Record>(bytes);
  }

  template <typename Message>
  void send(Tag tag, const Message& message) {
    wire::tagged::Buffer frame;
    wire::tagged::write(frame, static_cast<std::uint8_t>(tag), message);
    write(frame);
  }
  template <typename Message>
  Message receive(Tag tag, std::string_view what) {
    Message message{};
    if (!wire::tagged::read(next_frame(tag, what), message)) garbled(what);
    return message;
  }

  /// Takes in what arrives until then. Returns early when something has, or with true when `other` is
  /// readable.
  bool listen(Instant until, int other = -1);
  /// Waits for `other` to be readable, unless the peer gives up first.
  void await(int other, std::string_view what, std::string_view advice);
  /// Throws if the peer has closed the connection.
  void check_open(std::string_view step);
  [[nodiscard]] bool has_message() const { return extended_ ? !frames_.empty() : !inbox_.empty(); }
  [[nodiscard]] Instant last_heard() const { return last_heard_; }

  /// Makes stock qperf end its test now.
  void send_finished() const;
  /// Whether stock qperf has asked that of us.
  [[nodiscard]] bool told_to_finish() const { return told_to_finish_; }

  // These two never throw.
  void report(const Failure& failure);
  /// Waits briefly for the peer to close, since closing first with unread input would discard our last words.
  void linger();

 private:
  struct Frame {
    Tag tag;
    wire::tagged::Buffer content;
  };

  void write(Bytes bytes);
  void read_more();
  void take_urgent();
  void split_frames();
  wire::tagged::Buffer next_frame(Tag tag, std::string_view what);
  void wait_for(const std::function<bool()>& ready, std::string_view what);
  [[noreturn]] void garbled(std::string_view what) const;

  Descriptor socket_;
  SocketAddress local_, remote_;
  std::string_view peer_;
  Duration timeout_;
  std::function<bool()> cancelled_ = [] { return false; };
  wire::tagged::Buffer inbox_;
  std::deque<Frame> frames_;
  Instant last_heard_ = Clock::now();
  bool extended_ = false;
  bool closed_ = false;
  bool told_to_finish_ = false;
};

/// Tells any qperf client or server of an error, without waiting.
void send_urgent_error(const Descriptor& socket, std::string_view text);

}  // namespace fabscope::bench
