// A stand-in for libibverbs, loaded with LD_PRELOAD, for what Soft-RoCE lacks: LIDs, XRC, alternate paths,
// RoCE v1 and planted faults. Its one device, fake0, has two ports. Processes exchange messages over Unix
// sockets, and one arrives only if its address, sequence number, MTU and keys are right.
//
//   FAKE_VERBS_FABRIC  Processes with the same name are cabled together
//   FAKE_VERBS_LID     Of port 1; port 2's is 100 more. The LMC is 2
//   FAKE_VERBS_MTU     4096 unless set
//   FAKE_VERBS_SYSFS   The device's folder in sysfs. Its ports then run at NDR or above, and not at EDR
//   FAKE_VERBS_RAILS   Names, with blanks between, of devices of one port each in place of fake0. The n-th
//                      reaches only the n-th of another process, and FAKE_VERBS_SYSFS is all of sysfs
//   FAKE_VERBS_DOWN    The device whose ports are down
//   FAKE_VERBS_SLOW    The device that takes 20 ms for each send
//   FAKE_VERBS_GPU     How it can register the memory of tests/fake_cuda. "dmabuf,peermem" unless set
//   FAKE_VERBS_PKEYS   The P_Key table, in hexadecimal with blanks between. "ffff" unless set
//   FAKE_VERBS_ROCE    "v1" or "v1,v2" makes the ports Ethernet, with GIDs of those types for loopback
//   FAKE_VERBS_MIXED   makes port 1 Ethernet, and leaves port 2 InfiniBand
//   FAKE_VERBS_FAULT   For the sender. "corrupt" and "drop" hit every tenth message; "cut" takes port 1 down,
//                      "key" spoils the remote key and "repeat" doubles an atomic add, each after twenty.
//                      "unmanaged" leaves port 2 without a subnet manager, and "negated" refuses every send
//   FAKE_VERBS_NULL    Moves nothing, and completes at once. With "echo" each send also completes a receive;
//                      with "flood" every receive completes as soon as it is polled for
//   FAKE_VERBS_LOG     A file that gains a line of JSON for each queue pair that is destroyed
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace fake {

inline constexpr std::uint32_t kLargestMessage = 65536;
inline constexpr std::uint32_t kLargestInline = 96;
inline constexpr std::uint8_t kLmc = 2;

/// Empty if it is not set.
std::string setting(const char* name);
/// Which of the devices it is.
std::size_t rail_of(const ibv_context* context);
std::uint16_t lid_of(unsigned port);
std::vector<ibv_gid_entry> gid_table();

struct Packet {
  struct Header {
    ibv_send_wr request;  ///< only its numbers mean anything to the receiver
    ibv_ah_attr path;
    std::uint32_t length, psn, gid_type;
    ibv_mtu mtu;
  } header;
  std::array<std::uint8_t, kLargestMessage> data;
};

struct Receive {
  std::uint64_t id = 0;
  ibv_sge piece{};
};

struct Pair;

struct Queue : ibv_cq {
  struct Entry {
    ibv_wc completion{};
    /// For a send: whose it is, and how many it had posted.
    Pair* pair = nullptr;
    std::uint64_t posted = 0;
  };
  std::deque<Entry> entries;
  bool armed = false;

  // The null provider's.
  std::array<std::uint64_t, 8192> ids{};
  std::uint64_t head = 0, tail = 0, receive_id = 0, receives = 0, echoes = 0;
};

struct Inbox {
  Queue* queue = nullptr;
  std::size_t depth = 0;
  std::deque<Receive> receives;
  /// What a reliable sender would be sending again until there was a receive for it.
  std::deque<std::pair<Packet::Header, std::vector<std::uint8_t>>> held;
};

// These are aggregates, and always made with braces.
// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
struct SharedQueue : ibv_srq {
  std::uint32_t number = 0;
  Inbox inbox;
};

struct Handle : ibv_ah {
  ibv_ah_attr path{};
};

struct Region : ibv_mr {
  unsigned access = 0;
  /// Where the adapter finds what is at `addr`.
  std::uint8_t* bytes = nullptr;
};

// NOLINTEND(cppcoreguidelines-pro-type-member-init)

struct Pair : ibv_qp {
  ibv_qp_cap capacity{};
  ibv_qp_attr attributes{};
  /// Small messages reach their buffer by the processor, as with mlx5.
  bool scatters = false;
  bool is_slow = false;
  bool has_alternate = false, migrated = false;
  Inbox inbox;
  int listener = -1, caller = -1;
  std::thread adapter;
  std::uint64_t posted = 0, retired = 0;
  std::uint64_t posts = 0, signalled = 0, inlined = 0, first_allocation = 0, last_allocation = 0;
  std::uint64_t processors = 0;  ///< that the thread which made it could run on
};

struct World {
  std::mutex mutex;
  std::map<std::uint32_t, Region*> regions;
  std::map<std::uint32_t, SharedQueue*> shared_queues;
  std::uint32_t next_key = 0x1000;
  std::atomic<std::uint64_t> relaxed_regions = 0;  ///< ever registered
};
World& world();

/// Gives the pair its number, and starts the thread that receives for it.
void plug_in(Pair& pair);
void unplug(Pair& pair);

void install_transport(ibv_context_ops& operations);
void install_null(ibv_context_ops& operations);

}  // namespace fake
