// UCX, the MPI libraries, libfabric, PSM2 and NVSHMEM.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> mpi_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      // UCX. The line after an error has the peer.
      {completion, R"(Transport retry count exceeded on {device}.*)", "", kGoesOn, 12},
      {completion, R"(Receive-no-ready retry count exceeded on {device}.*)", "", kGoesOn, 13},
      {completion, R"(Local protection(?: error)? on {device}/.*)", "", kGoesOn, 4},
      {completion, R"(Remote access(?: error)? on {device}/.*)", "", kGoesOn, 10},
      {completion, R"((?:Remote OP|Remote operation error|Invalid request) on {device}/\w+ \(synd .*)", "", kGoesOn, 11},
      {completion, R"(send completion with error: transport retry counter exceeded.*)", "", kGoesOn, 12},
      {completion, R"(send completion with error: RNR retry.*)", "", kGoesOn, 13},
      {completion, R"(send completion with error: remote access.*)", "", kGoesOn, 10},
      {completion, R"(send completion with error: local protection.*)", "", kGoesOn, 4},
      {communication_error, R"(send completion with error.*)"},
      {completion, R"(Error on (?:{device} )?QP .*: Transport retry count exceeded.*)", "", 0, 12},
      // A datagram queue pair has no peer that could fail it.
      {port_down, R"(receive completion\[\d+\] with error on {device}/\w+: Work Request Flushed.*)"},
      {more, R"(\[rqpn 0x\w+ (?:rlid {lid}|.*dgid[= ]{peer}))"},
      {more, R"(\[rqpn 0x\w+ dlid={lid})"},
      {completion, R"(UD endpoint 0x\w+(?: to (?:{peer}:\d+|[^:]*))?: unhandled timeout error)", "", 0, 12},
      {port_down, R"(IB Async event on {device}: port error.*)"},
      {port_up, R"(IB Async event on {device}: port active.*)"},
      {adapter_failed, R"(IB Async event on {device}: local catastrophic error.*)"},
      {adapter_missing, R"(WARN +(?:network )?devices? '{device}'.* not available(?:, please use one or more of: (?P<detail>.*))?)", "does not find", kAtStart},
      {adapter_missing, R"(ERROR +ibv_open_device\({device}\) failed.*)", "cannot open"},
      {registration_failed, R"(ERROR +(?:ibv_\w*reg_\w*mr|ibv_create_cq|mlx\ddv_devx_umem_reg)\(.*\) failed: .*)"},
      {registration_failed, R"(Please set max locked memory.*)"},
      {connect_failed, R"(ibv_create_ah\(.*dgid={peer} .*\)(?: for .* on {device})? failed: .*)"},
      {registration_failed, R"(ERROR +failed to register (?:address )?0x.*)"},
      {adapter_unusable, R"(ERROR +[Nn]o usable transports/devices.*)", "finds none of the devices and transports that the job asks for"},
      {unreachable, R"(connect\(fd=\d+, dest_addr={peer}:\d+\) failed: (?:No route|Connection timed|Network is).*)"},
      {shared_memory, R"(ERROR +shm_open\(.*\) failed.*)"},
      {shared_memory, R"(ERROR +shm(?:at|get)\(.*\) failed.*)"},
      {shared_memory, R"(ucx send failed: Shared memory error)"},
      {completion, R"(Error: ucx \w+ failed: Endpoint timeout)", "", 0, 12},
      {communication_error, R"(Error: ucx \w+ failed: .*)"},
      {communication_error, R"(no active messages transport to .*)"},
      {completion, R"([Ee]rror '?Endpoint timeout'? (?:on \w+/{device} will not be|was not) handled)", "", 0, 12},
      {crash, R"(failed: an illegal memory access was encountered)", "had an error in a GPU kernel"},
      {crash, R"(Caught signal {number} \(.*)"},
      {harmless, R"(shm_unlink\()"},
      {unknown_error, R"(UCX  ERROR .*)"},

      // Open MPI.
      {completion, R"(from {host} to: (?:\d+|{peer}) error polling .* status number {code}.*)"},
      {completion, R"(error polling \w+ CQ with status .* status number {code}.*)"},
      {port_down, R"(The OpenFabrics stack has reported a network error event)", "", kGoesOn},
      {more, R"(Local host: +{host})", "", kIsCommon},
      {more, R"(Error number: +{code} \(IBV_EVENT_\w+\))"},
      {adapter_missing, R"(selected pml (?:ob\d|cm), but peer .* selected pml ucx)", "cannot use UCX on", kAtStart, 1},
      {adapter_missing, R"(There is at least (?:one|non-excluded one) OpenFabrics device found)", "has no active port on", kGoesOn},
      {registration_failed, R"(BTL failed to initialize while trying to)", "", kGoesOn},
      {unreachable, R"(connect\(\) to {peer} failed: (?:No route|Connection timed|Network is).*)"},
      {peer_closed, R"(mca_btl_tcp_frag_\w+: \w+ (?:failed|error).*)"},
      {peer_closed, R"(An MPI communication peer process has unexpectedly disconnected)"},
      {communication_error, R"(Error returned from fi_cq_readerr.*)"},
      {communication_error, R"(\*\*\* An error occurred in MPI_\w+)"},
      {adapter_unusable, R"(At least one pair of MPI processes are unable to reach each other)", "has no transport that reaches one of its peers"},
      {crash, R"(\] Signal: [\w -]+ \({number}\))"},
      {aborted, R"(MPI_ABORT was invoked on rank {rank} .*)"},

      // MVAPICH, MPICH and Intel MPI.
      {completion, R"(Got completion with error {code}, vendor code=\w+, dest rank={number})"},
      {port_down, R"(Got FATAL event port error.*)"},
      {crash, R"(Caught error: .* \(signal {number}\))"},
      {aborted, R"(Abort\(\d+\) on node {rank} .*: application called MPI_Abort.*)"},
      {aborted, R"(application called MPI_Abort\(.*\) - process {rank})"},
      {mismatch, R"(Fatal error in P?MPI_\w+: Message truncated.*)"},
      {completion, R"(OFI poll failed \(.*(?i:undeliverable|retry|timed out|no route).*)", "", 0, 12},
      {communication_error, R"(OFI poll failed \(.*)"},
      {communication_error, R"(Fatal error in (?:P?MPI|internal)_\w+: .*)"},

      // The mlx5 provider of libibverbs, under any of them.
      {communication_error, R"(mlx\d: {host}: got completion with error)"},

      // libfabric. Under verbs, the last number is the status.
      {completion, R"(fi_cq_readerr: err: .*, prov_err: .*\({code}\))"},

      // PSM2 and PSM3.
      {registration_failed, R"(Unable to create \w+ CQ of size \d+ on {device}: .*)"},
      {adapter_unusable, R"(hfi_userinit\w*: assign_context command failed.*)", "gets no context on its Omni-Path adapter"},
      {adapter_unusable, R"(No free contexts could be obtained.*)", "gets no context on its Omni-Path adapter"},
      {unreachable, R"(Detected connection timeout: {peer}.*)"},
      {adapter_unusable, R"(PSM\d? can't open (?:hfi|nic) unit.*)", "cannot open its adapter"},
      {adapter_unusable, R"(PSM\d? no hfi units are (?:active|available).*)", "has no active Omni-Path port"},

      // NVSHMEM, and DeepEP above it.
      {watchdog, R"(DeepEP .*timeout.*)"},
      {adapter_unusable, R"(building transport map failed)", "has no transport that reaches its peers' GPUs"},
      {connect_failed, R"(non-zero status: \d+ ibv_modify_qp failed)"},
      {connect_failed, R"(Error in mlx\ddv_devx_obj_modify for INIT\dRTR_QP.*)"},
      {completion, R"(ibv_poll_cq failed, status: {code})"},
      {registration_failed, R"(non-zero status: \d+ mem registration failed.*)"},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
