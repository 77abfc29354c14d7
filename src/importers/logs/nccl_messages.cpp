// NCCL, RCCL and their plugins. PyTorch repeats a warning without its prefix, so no row asks for one.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> nccl_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      // Tries that will be repeated, and errors that NCCL itself passes over.
      {harmless, R"(, retrying(?: \(?\d+/\d+|$))", "", kIsCommon},
      {harmless, R"(INFO (?:\S+ )?Cuda failure)"},
      {harmless, R"(INFO Call to )"},

      {harmless, R"(: client reregistration)"},
      {harmless, R"((?:GID table|LID|SM|P_Key) change)", "", kIsCommon},
      {harmless, R"(unknown event type \(\d+\))"},

      // Completions.
      {completion, R"(Got completion from peer {peer}<\d+> with (?:error |status=(?:\w+\()?){code}(?:.* hca {device}|.*))"},
      {completion, R"(NET/\w+ ?: Got completion with error {code}, .*)"},
      {completion, R"(NET/OFI Request .*completed with error.*(?i:unresponsive|unreachable|undeliverable|retry|timed? ?out).*)", "", 0, 12},
      {communication_error, R"(NET/OFI Request .*completed with error.*)"},
      {failover, R"(Device {number} marked as failed.*)"},

      // The writer's own adapter.
      {port_down, R"((?:NET/\w+ ?: (?:(?P<device>\S+:\d+) )?)?Got (?:non-fatal )?async (?:error )?event ?: port error.*)"},
      {port_up, R"((?:NET/\w+ ?: (?:(?P<device>\S+:\d+) )?)?Got (?:non-fatal )?async (?:error )?event ?: port active.*)"},
      {adapter_failed, R"(NET/\w+ ?: (?:(?P<device>\S+:\d+) )?(?:Got )?async .*: local catastrophic error.*)"},
      {completion, R"(NET/\w+ ?: (?:(?P<device>\S+:\d+) )?(?:Got )?async .*: local access violation work queue error)", "", 0, 8},
      {communication_error, R"(NET/\w+ ?: (?:(?P<device>\S+:\d+) )?(?:Got )?async .*: (?:invalid request )?local work queue .*)"},
      {registration_failed, R"(Call to ibv_(?:reg_\w+|create_[cq][qp]\w*) failed.*)"},
      {registration_failed, R"(NET/OFI Unable to register memory.*)"},
      {connect_failed, R"(Call to ibv_modify_qp failed(?:.* on dev {device},.* remote GID (?P<detail>\S+)|.*))"},
      {connect_failed, R"(Remote IB device is incompatible with the local .*)"},
      {adapter_missing, R"(NET/IB : Unable to (?:open|query) device {device})", "cannot open"},
      {adapter_unusable, R"(Error: network (?:IB\w*|AWS Libfabric|Libfabric|OFI) not found.*)", "finds no adapter for the network that the job asks for"},
      {adapter_unusable, R"(WARN NET/OFI Couldn't (?:open|allocate|enable) .*)", "cannot open its adapter through libfabric"},
      {adapter_unusable, R"(Failed to initialize any NET plugin)", "finds no adapter for the network that the job asks for"},
      {adapter_unusable, R"(Bootstrap ?: no socket interface found)", "has no interface that NCCL_SOCKET_IFNAME allows"},

      // Sockets.
      {peer_closed, R"(Connection closed by remote peer(?: {peer}<\d+>)?)"},
      {peer_closed, R"(Call to (?:recv|send|write)(?: (?:from|to) {peer}<\d+>)? failed : (?:Connection reset|Broken pipe).*)"},
      {unreachable, R"(Call to (?:recv|send|write)(?: (?:from|to) {peer}<\d+>)? failed : (?:No route|Connection timed|Network is).*)"},
      {unreachable, R"([Cc]onnect to {peer}<\d+> (?:failed :|returned) (?:No route|Connection timed|Network is).*)"},
      {communication_error, R"([Cc]onnect to {peer}<\d+> (?:failed :|returned) .*)"},
      {unreachable, R"(: connect returned (?:No route|Connection timed|Network is).*)"},
      {unreachable, R"(Connect: exceeded timeouts.*)"},

      // Not the network.
      {gpu_memory, R"((?:Cuda|HIP) failure (?:\d+ )?'out of memory')"},
      {gpu_fault, R"((?:Cuda|HIP) failure (?:\d+ )?'(?:uncorrectable|unknown error|system not yet|CUDA-capable|no CUDA-cap)[^']*')"},
      {crash, R"((?:Cuda|HIP) failure (?:\d+ )?'(?:an illegal|unspecified launch|device-side|misaligned)[^']*')", "had an error in a GPU kernel"},
      {exception, R"(WARN Cuda failure (?:\d+ )?'(?P<detail>invalid device|CUDA driver version|named symbol|no kernel image)[^']*')", "cannot use its GPU"},
      {shared_memory, R"(Error while creating shared memory segment.*)"},
      {shared_memory, R"(Error: failed to extend /dev/shm.*)"},
      {exception, R"((?P<detail>Duplicate GPU) detected : .*)", "was given the same GPU as another rank"},
      {exception, R"(Mismatched NCCL version (?P<detail>detected).*)", "has another version of NCCL than its peers"},
      {exception, R"(Bootstrap Root : (?P<detail>mismatch) in .*)", "disagrees with its peers on the number of ranks"},
      {mismatch, R"(collective mismatch error.*)"},
      {mismatch, R"(message truncated : receiving .*)"},

      // RAS reports.
      {ras_report, R"(Communicators\.\.\. .*)"},
      {ras_silent, R"(Process {pid} on node {peer} managing GPU.*)"},
      {ras_operation, R"(has launched up to operation {code} -- .* on node {peer})"},
      {ras_operation, R"({number} ranks have launched up to operation {code})"},

      // nccl-tests.
      {communication_error, R"({host}: Test NCCL failure .*)"},
      {gpu_memory, R"({host}: Test (?:CUDA|HIP) failure \S+ 'out of memory')"},
      {finished, R"(# Avg bus bandwidth)"},

      // Who is where.
      {channel, R"(: {from}(?:\[\w+\])? -> {to}(?:\[\w+\])? \[{group}\] via NET/(?P<detail>[\w -]+)/{index}(?:\(\d+\))?/GDRDMA)", "", 0, 1},
      {channel, R"(: {from}(?:\[\w+\])? -> {to}(?:\[\w+\])? \[{group}\] via NET/(?P<detail>[\w -]+)/{index}(?:\(\d+\))?(?:/Shared)?(?: comm | *$))"},
      {closed, R"(- Destroy COMPLETE)", "", 0, 1},
      {closed, R"(- Abort COMPLETE)"},
      {rank, R"(comm 0x\w+ rank {rank} nranks {number} (?:.* commId (?P<group>0x\w+) )?)"},
      {address, R"(INFO Bootstrap ?: Using (?:\[\d\])?(?P<device>[\w.-]+):{peer}<\d+>)", "", kAtStart},
      {adapters, R"(NET/IB : Using (?P<detail>\[.*); OOB (?P<device>[\w.-]+):{peer}<\d+>)"},
      {address, R"(NET/Socket : Using \[\d\](?P<device>[\w.-]+):{peer}<\d+>.*)"},
      {own_lid, R"(NET/IB: .*Dev \d+ Port \d+ qp\w+ \d+ mtu \d LID {lid})"},
      {no_device, R"(NET/IB : No device found)"},
      {no_device, R"(Failed to open libibverbs\.so)"},
      {network, R"(INFO Using network (?P<detail>[\w-]+(?: Libfabric)?) *$)"},
      {sockets_chosen, R"(NCCL_IB_DISABLE set by environment to {code})"},
      {sockets_chosen, R"(NCCL_NET set by environment to (?i:socket))", "", 0, 1},
      {started, R"([NR]CCL version \d+\.\d+\.\d+\+\w+)", "", kAtStart},

      // What no row above knows.
      {unknown_error, R"(WARN NET/.*)"},
      {unknown_error, R"(WARN Call to ibv_.*)"},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
