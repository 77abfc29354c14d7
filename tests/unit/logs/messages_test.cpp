// One line for each row of the tables, made from its writer's format string, with what it must give.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "importers/logs/matcher.h"

namespace fabscope::test {
namespace {

using importers::logs::Matcher;

struct WritersPrefix {
  std::string_view text, fields;
};

constexpr WritersPrefix kBare{};
constexpr WritersPrefix kWarn{"n1:4021:4090 [3] net.cc:12 NCCL WARN ", "host=n1 pid=4021"};
constexpr WritersPrefix kInfo{"n1:4021:4090 [3] NCCL INFO ", "host=n1 pid=4021"};
constexpr WritersPrefix kUcxFatal{"[n1:4021 :0:4021] ib.c:12  ", "host=n1 pid=4021"};
constexpr WritersPrefix kUcx{"[1700000000.123456] [n1:4021 :0]  ib.c:12  UCX  ",
                             "host=n1 pid=4021 epoch=1700000000"};
constexpr WritersPrefix kOpenMpi{"[n1:04021] ", "host=n1 pid=04021"};
constexpr WritersPrefix kKernel{"[  912.000316] ", "uptime=912"};
constexpr WritersPrefix kMlx5{"[  912.000316] mlx5_core 0000:3b:00.0: ", "pci=0000:3b:00.0 uptime=912"};
constexpr WritersPrefix kOpenSm{"Mar 11 03:02:10 246014 [4A1B2700] 0x01 -> ",
                                "month=Mar day=11 clock=03:02:10"};

struct Example {
  model::Sign sign{};
  WritersPrefix prefix;
  std::string_view line, fields;
};

namespace examples {

using enum model::Sign;

// clang-format off
constexpr auto kAll = std::to_array<Example>({
    // NCCL.
    {harmless, kInfo, R"(Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_4:1, retrying 1/34 after 100 msec of sleep)", ""},
    {harmless, kInfo, R"(init.cc:12 Cuda failure 'out of memory')", ""},
    {harmless, kInfo, R"(Call to ibv_reg_mr failed with error Bad address)", ""},
    {harmless, kWarn, R"(NET/IB : mlx5_1:1 Got async event : client reregistration)", ""},
    {harmless, kWarn, R"(NET/IB : mlx5_1:1 GID table changed)", ""},
    {harmless, kWarn, R"(NET/IB : mlx5_1:1 unknown event type (18))", ""},
    {completion, kWarn, R"(NET/IB : Got completion with error 12, opcode 1, len 0, vendor err 129)", "code=12"},
    {completion, kWarn, R"(NET/IB : Got completion from peer n2<4123> with error 12, opcode 0, len 0, vendor err 129)", "peer=n2 code=12"},
    {completion, kWarn, R"(NET/IB : Got completion from peer 10.0.0.2<4123> with status=5 opcode=0 len=0 vendor err 249 (Send) localGid ::ffff:10.1.0.1 remoteGids::ffff:10.1.0.2)", "peer=10.0.0.2 code=5"},
    {completion, kWarn, R"(NET/IB: Got completion from peer 10.0.0.2<4123> with status=4 opcode=0 len=0 vendor err 81 (Recv) hca mlx5_1)", "device=mlx5_1 peer=10.0.0.2 code=4"},
    {completion, kBare, R"([2026-07-01 12:00:03] n1:4021:4090 [3] transport/net_ib/p2p.cc:640 (ncclIbLog) NCCL WARN NET/IB: Got completion from peer fe80::1%ib0<4123> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129  hca mlx5_1)", "host=n1 pid=4021 device=mlx5_1 peer=fe80::1%ib0 code=12 year=2026 month=07 day=01 clock=12:00:03"},
    {completion, kWarn, R"(NET/OFI Request 0x7f10 completed with error. RC: 103. Error: 4126 (Unresponsive receiver). Completed length: 0)", ""},
    {communication_error, kWarn, R"(NET/OFI Request 0x7f10 completed with error. RC: 5. Error: PTLTE_NOT_FOUND. Completed length: 0)", ""},
    {failover, kWarn, R"(NET/IB: Device 1 marked as failed. Initiating recovery? Yes)", "number=1"},
    {port_down, kWarn, R"(NET/IB : Got async event : port error)", ""},
    {port_down, kWarn, R"(NET/IB : mlx5_1:1 Got async error event: port error)", "device=mlx5_1:1"},
    {port_down, kWarn, R"(NET/IB : mlx5_1:1 Got non-fatal async event: port error(10))", "device=mlx5_1:1"},
    {port_up, kWarn, R"(NET/IB : mlx5_1:1 Got async error event: port active)", "device=mlx5_1:1"},
    {adapter_failed, kWarn, R"(NET/IB : Got async event : local catastrophic error)", ""},
    {adapter_failed, kWarn, R"(NET/IB : mlx5_1:1 async fatal event: local catastrophic error)", "device=mlx5_1:1"},
    {completion, kWarn, R"(NET/IB : mlx5_1:1 async fatal event on QP (0x7f10): local access violation work queue error)", "device=mlx5_1:1"},
    {communication_error, kWarn, R"(NET/IB : mlx5_1:1 async fatal event on QP (0x7f10): local work queue catastrophic error)", "device=mlx5_1:1"},
    {registration_failed, kWarn, R"(Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory)", ""},
    {registration_failed, kWarn, R"(NET/OFI Unable to register memory (type = 2) for device 0. RC: -12, Error: Cannot allocate memory)", ""},
    {connect_failed, kWarn, R"(Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_4:1, curr state INIT, next state RTR, local GID index 3, local GID ::ffff:10.1.0.1, remote GID ::ffff:10.1.0.2)", "device=mlx5_4:1 detail=::ffff:10.1.0.2"},
    {connect_failed, kWarn, R"(NET/IB : Remote IB device is incompatible with the local [0]mlx5_0:1/RoCE. Try selecting NICs of only one link type)", ""},
    {adapter_missing, kWarn, R"(NET/IB : Unable to open device mlx5_2)", "device=mlx5_2"},
    {adapter_unusable, kWarn, R"(Error: network IB not found.)", ""},
    {adapter_unusable, kWarn, R"(Failed to initialize any NET plugin)", ""},
    {adapter_unusable, kWarn, R"(Bootstrap : no socket interface found)", ""},
    {peer_closed, kWarn, R"(socketProgress: Connection closed by remote peer n2-ib0.site<41234>)", "peer=n2-ib0.site"},
    {peer_closed, kWarn, R"(socketProgressOpt: Call to recv from 10.0.0.2<4123> failed : Connection reset by peer)", "peer=10.0.0.2"},
    {unreachable, kWarn, R"(socketProgressOpt: Call to recv from 10.0.0.2<4123> failed : Connection timed out)", "peer=10.0.0.2"},
    {unreachable, kWarn, R"(socketPollConnect: connect to 10.0.0.2<4123> returned No route to host, exceeded error retry count after 35 attempts)", "peer=10.0.0.2"},
    {communication_error, kWarn, R"(socketStartConnect: Connect to 10.0.0.2<4123> failed : Software caused connection abort)", "peer=10.0.0.2"},
    {unreachable, kWarn, R"(socketPollConnect: connect returned No route to host, exceeded error retry count (35))", ""},
    {unreachable, kWarn, R"(socketPollConnect: exceeded timeouts (3))", ""},
    {gpu_memory, kWarn, R"(Cuda failure 2 'out of memory')", ""},
    {gpu_fault, kWarn, R"(Cuda failure 'uncorrectable ECC error encountered')", ""},
    {crash, kWarn, R"(HIP failure 'an illegal memory access was encountered')", ""},
    {exception, kWarn, R"(Cuda failure 101 'invalid device ordinal')", "detail=invalid device"},
    {shared_memory, kWarn, R"(Error while creating shared memory segment /dev/shm/nccl-Ab12 (size 9637888))", ""},
    {shared_memory, kWarn, R"(Error: failed to extend /dev/shm/nccl-Ab12 to 9637892 bytes)", ""},
    {exception, kWarn, R"(Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 3b000)", "detail=Duplicate GPU"},
    {exception, kWarn, R"(Mismatched NCCL version detected : rank 0 version 22304 rank 8 version 22403)", "detail=detected"},
    {exception, kWarn, R"(Bootstrap Root : mismatch in rank count from procs 16 : 8)", "detail=mismatch"},
    {mismatch, kWarn, R"(NET/IB : req 0/1 tag 3 peer 10.0.0.2<4123> collective mismatch error, local size 1024 remote size 512)", ""},
    {mismatch, kWarn, R"(NET/Socket : peer 10.0.0.2<4123> message truncated : receiving 1024 bytes instead of 512)", ""},
    {ras_report, kBare, R"(Communicators... (0.00s))", ""},
    {ras_silent, kBare, R"(  Process 4021 on node 10.0.0.2 managing GPUs 0,1)", "pid=4021 peer=10.0.0.2"},
    {ras_operation, kBare, R"(  Rank 11 has launched up to operation 6649 -- GPU 3 managed by process 4021 on node 10.0.0.2)", "peer=10.0.0.2 code=6649"},
    {ras_operation, kBare, R"(  15 ranks have launched up to operation 6650)", "code=6650 number=15"},
    {communication_error, kBare, R"(n1: Test NCCL failure common.cu:303 'unhandled system error')", "host=n1"},
    {gpu_memory, kBare, R"(n1: Test CUDA failure common.cu:892 'out of memory')", "host=n1"},
    {finished, kBare, R"(# Avg bus bandwidth    : 41.2)", ""},
    {channel, kInfo, R"(Channel 00/0 : 3[3] -> 4[0] [send] via NET/IB/1(2)/GDRDMA/Shared)", "detail=IB group=send from=3 to=4 index=1"},
    {channel, kInfo, R"(Channel 00/0 : 3[c1000] -> 4[c6000] [receive] via NET/AWS Libfabric/1 comm 0x55d0 nRanks 16)", "detail=AWS Libfabric group=receive from=3 to=4 index=1"},
    {channel, kInfo, R"(Ring 00 : 3 -> 4 [send] via NET/Socket/0)", "detail=Socket group=send from=3 to=4 index=0"},
    {closed, kInfo, R"(comm 0x55d0 rank 3 nranks 16 cudaDev 3 busId 3b000 - Destroy COMPLETE)", ""},
    {closed, kInfo, R"(comm 0x55d0 rank 3 nranks 16 cudaDev 3 busId 3b000 - Abort COMPLETE)", ""},
    {rank, kInfo, R"(ncclCommInitRankConfig comm 0x55d0 rank 3 nranks 16 cudaDev 3 nvmlDev 3 busId 3b000 commId 0x9a - Init START)", "rank=3 group=0x9a number=16"},
    {address, kInfo, R"(Bootstrap: Using ib0:10.0.0.1<0>)", "device=ib0 peer=10.0.0.1"},
    {adapters, kInfo, R"(NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB ib0:10.0.0.1<0>)", "device=ib0 peer=10.0.0.1 detail=[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]"},
    {address, kInfo, R"(NET/Socket : Using [0]eth0:10.0.0.1<0>)", "device=eth0 peer=10.0.0.1"},
    {own_lid, kInfo, R"(NET/IB: NCCL Dev 0 IbDev 0 Port 1 qpn 412 mtu 5 LID 17 subnet-prefix 33022  FLID 0)", "lid=17"},
    {no_device, kInfo, R"(NET/IB : No device found.)", ""},
    {no_device, kInfo, R"(Failed to open libibverbs.so[.1])", ""},
    {network, kInfo, R"(Using network AWS Libfabric)", "detail=AWS Libfabric"},
    {sockets_chosen, kInfo, R"(NCCL_IB_DISABLE set by environment to 1.)", "code=1"},
    {sockets_chosen, kInfo, R"(NCCL_NET set by environment to Socket)", ""},
    {started, kBare, R"(RCCL version 2.22.3+hip6.3)", ""},
    {adapter_unusable, kWarn, R"(NET/OFI Couldn't open AV. RC: -12)", ""},
    {unknown_error, kWarn, R"(NET/IB : a wording of some later version)", ""},
    {unknown_error, kWarn, R"(Call to ibv_post_send failed)", ""},
    // UCX and MPI.
    {completion, kUcxFatal, R"(Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0))", "device=mlx5_0:1"},
    {completion, kUcxFatal, R"(Receive-no-ready retry count exceeded on mlx5_0:1/IB (synd 0x16 vend 0x87 hw_synd 0/0))", "device=mlx5_0:1"},
    {completion, kUcxFatal, R"(Local protection error on mlx5_0:1/IB (synd 0x4 vend 0x51 hw_synd 0/2))", "device=mlx5_0:1"},
    {completion, kUcxFatal, R"(Remote access on mlx5_0:1/RoCE (synd 0x13 vend 0x88 hw_synd 0/0))", "device=mlx5_0:1"},
    {completion, kUcxFatal, R"(Remote operation error on mlx5_0:1/IB (synd 0x14 vend 0x89 hw_synd 0/0))", "device=mlx5_0:1"},
    {completion, kUcxFatal, R"(send completion with error: transport retry counter exceeded [qpn 0x11 wrid 0x5vendor_err 0x0])", ""},
    {completion, kUcxFatal, R"(send completion with error: RNR retry counter exceeded)", ""},
    {completion, kUcxFatal, R"(send completion with error: remote access error)", ""},
    {completion, kUcxFatal, R"(send completion with error: local protection error)", ""},
    {communication_error, kUcxFatal, R"(send completion with error: Work Request Flushed Error)", ""},
    {completion, kUcxFatal, R"(Error on mlx5_0:1 QP 0x1a2b wqe[005]: Transport retry count exceeded (synd 0x15 vend 0x81) opcode SEND)", "device=mlx5_0:1"},
    {port_down, kUcxFatal, R"(Fatal: receive completion[0] with error on rxe0/0x5622: Work Request Flushed Error, vendor_err 0x0)", "device=rxe0"},
    {more, kUcxFatal, R"(DCI QP 0x8d21 wqe[530]: SEND s-e [rqpn 0x41b7 rlid 388] [inl len 20])", "lid=388"},
    {more, kUcxFatal, R"(DCI QP 0x8d21 wqe[530]: SEND s-e [rqpn 0x41b7 rmac 0c:42:a1:00:00:02 sgix 3 dgid ::ffff:10.1.0.2 tc 106])", "peer=::ffff:10.1.0.2"},
    {more, kUcxFatal, R"(RC QP 0x1a2b wqe[5]: SEND --e [rqpn 0x41b7 dlid=49152 sl=0 port=1 src_path_bits=0 dgid=::ffff:10.1.0.2 sgid_index=3])", "peer=::ffff:10.1.0.2"},
    {more, kUcxFatal, R"(RC QP 0x1a2b wqe[5]: SEND --e [inl len 20] [rqpn 0x41b7 dlid=388 sl=0 port=1 src_path_bits=0])", "lid=388"},
    {completion, kUcxFatal, R"(Fatal: UD endpoint 0x55d0 to n2:4021: unhandled timeout error)", "peer=n2"},
    {completion, kUcxFatal, R"(Fatal: UD endpoint 0x55d0 to <no debug data>: unhandled timeout error)", ""},
    {completion, kUcxFatal, R"(Fatal: UD endpoint 0x55d0: unhandled timeout error)", ""},
    {port_down, kUcx, R"(DIAG  IB Async event on mlx5_0: port error on port 1)", "device=mlx5_0"},
    {port_up, kUcx, R"(DIAG  IB Async event on mlx5_0: port active on port 1)", "device=mlx5_0"},
    {adapter_failed, kUcx, R"(DIAG  IB Async event on mlx5_0: local catastrophic error on port 0)", "device=mlx5_0"},
    {adapter_missing, kUcx, R"(WARN  network device 'mlx5_0:1' is not available, please use one or more of: 'eth0'(tcp))", "device=mlx5_0:1 detail='eth0'(tcp)"},
    {adapter_missing, kUcx, R"(ERROR ibv_open_device(mlx5_9) failed: No such file or directory)", "device=mlx5_9"},
    {registration_failed, kUcx, R"(ERROR ibv_reg_mr(address=0x7f10, length=4096, access=0xf) failed: Cannot allocate memory)", ""},
    {registration_failed, kUcx, R"(ERROR failed to create RC QP: Cannot allocate memory : Please set max locked memory (ulimit -l) to 'unlimited')", ""},
    {connect_failed, kUcx, R"(ERROR ibv_create_ah(dlid=49152 sl=0 port=1 src_path_bits=0 dgid=::ffff:10.1.0.2 sgid_index=3 traffic_class=0) for UD verbs connect on mlx5_0 failed: Connection timed out)", "device=mlx5_0 peer=::ffff:10.1.0.2"},
    {registration_failed, kUcx, R"(ERROR failed to register address 0x7f10 (cuda) length 4096 on md[4]=mlx5_0: Input/output error)", ""},
    {adapter_unusable, kUcx, R"(ERROR no usable transports/devices (asked rc on mlx5_3:1))", ""},
    {unreachable, kUcx, R"(ERROR connect(fd=40, dest_addr=10.0.0.2:41234) failed: No route to host)", "peer=10.0.0.2"},
    {shared_memory, kUcx, R"(ERROR   shm_open(file_name=/ucx_shm_posix_1 flags=0x0) failed: No such file or directory)", ""},
    {shared_memory, kUcx, R"(ERROR   shmat(shmid=77) failed: Invalid argument)", ""},
    {shared_memory, kOpenMpi, R"(pml_ucx.c:865  Error: ucx send failed: Shared memory error)", ""},
    {completion, kOpenMpi, R"(pml_ucx.c:911  Error: ucx recv failed: Endpoint timeout)", ""},
    {communication_error, kOpenMpi, R"(pml_ucx.c:911  Error: ucx send failed: Connection reset by remote peer)", ""},
    {communication_error, kUcx, R"(ERROR   no active messages transport to <no debug data>: posix/memory - Destination is unreachable)", ""},
    {completion, kUcx, R"(ERROR ep 0x7f10: error 'Endpoint timeout' on rc_mlx5/mlx5_0:1 will not be handled since no error callback is installed)", "device=mlx5_0:1"},
    {crash, kUcx, R"(ERROR cuMemcpyAsync(a, b) failed: an illegal memory access was encountered)", ""},
    {harmless, kUcx, R"(ERROR shm_unlink(/ucx_shm_posix_1) failed: No such file or directory)", ""},
    {unknown_error, kUcx, R"(ERROR a wording of some later version)", ""},
    {registration_failed, kBare, R"(n1.site:pid4021.solver: Unable to create send CQ of size 5080 on mlx5_0: Cannot allocate memory)", "host=n1.site pid=4021 device=mlx5_0"},
    {crash, kBare, R"([n1:4021 :0:4021] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x8))", "host=n1 pid=4021 number=11"},
    {completion, kBare, R"([[4321,1],3][btl_openib_component.c:3689:handle_wc] from n1 to: n2 error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 55d0)", "host=n1 peer=n2 code=12"},
    {completion, kBare, R"([[4321,1],3][btl_openib_component.c:3689:handle_wc] error polling HP CQ with status WORK REQUEST FLUSHED ERROR status number 5 for wr_id 55d0)", "code=5"},
    {port_down, kBare, R"(The OpenFabrics stack has reported a network error event.  Open MPI)", ""},
    {more, kBare, R"(  Local host:        n1)", "host=n1"},
    {more, kBare, R"(  Error number:      10 (IBV_EVENT_PORT_ERR))", "code=10"},
    {adapter_missing, kOpenMpi, R"([[4321,1],3] selected pml ob1, but peer [[4321,1],0] on n2 selected pml ucx)", ""},
    {adapter_missing, kBare, R"(WARNING: There is at least non-excluded one OpenFabrics device found,)", ""},
    {registration_failed, kBare, R"(The OpenFabrics (openib) BTL failed to initialize while trying to)", ""},
    {unreachable, kBare, R"([n1][[4321,1],3][btl_tcp_endpoint.c:625:f] connect() to 10.0.0.2 failed: No route to host (113))", "host=n1 rank=3 peer=10.0.0.2"},
    {peer_closed, kBare, R"([n1][[4321,1],3][btl_tcp_frag.c:237:f] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104))", "host=n1 rank=3"},
    {peer_closed, kBare, R"(An MPI communication peer process has unexpectedly disconnected.  This)", ""},
    {communication_error, kBare, R"(mtl_ofi.h:101: Error returned from fi_cq_readerr: Resource temporarily unavailable(-11).)", ""},
    {communication_error, kOpenMpi, R"(*** An error occurred in MPI_Alltoall)", ""},
    {adapter_unusable, kBare, R"(At least one pair of MPI processes are unable to reach each other for)", ""},
    {crash, kOpenMpi, R"(Signal: Segmentation fault (11))", "number=11"},
    {aborted, kBare, R"(MPI_ABORT was invoked on rank 11 in communicator MPI_COMM_WORLD)", "rank=11"},
    {completion, kBare, R"([n1:mpi_rank_3][handle_cqe] ibv_channel_manager.c:548: [] Got completion with error 12, vendor code=0x81, dest rank=11)", "host=n1 rank=3 code=12 number=11"},
    {port_down, kBare, R"([n1:mpi_rank_3][async_thread] ibv_channel_manager.c:1200: Got FATAL event port error on port 1)", "host=n1 rank=3"},
    {crash, kBare, R"([n2:mpi_rank_11][error_sighandler] Caught error: Segmentation fault (signal 11))", "host=n2 rank=11 number=11"},
    {aborted, kBare, R"(Abort(1) on node 11 (rank 11 in comm 0): application called MPI_Abort(MPI_COMM_WORLD, 1) - process 11)", "rank=11"},
    {aborted, kBare, R"(application called MPI_Abort(MPI_COMM_WORLD, 1) - process 11)", "rank=11"},
    {mismatch, kBare, R"(Fatal error in PMPI_Bcast: Message truncated, error stack:)", ""},
    {completion, kBare, R"(MPIDI_OFI_handle_cq_error(1075): OFI poll failed (ofi_events.c:1077:f:Input/output error - UNDELIVERABLE))", ""},
    {communication_error, kBare, R"(MPIDI_OFI_handle_cq_error(591)..: OFI poll failed (default nic=mlx5_0: Input/output error))", ""},
    {communication_error, kBare, R"(Abort(1681039) on node 11 (rank 11 in comm 0): Fatal error in internal_Recv: Other MPI error, error stack:)", ""},
    {communication_error, kBare, R"(mlx5: n1: got completion with error:)", "host=n1"},
    {completion, kBare, R"(libfabric:4021:1700000000::ofi_rxm:cq:f():1700<warn> fi_cq_readerr: err: Input/output error (5), prov_err: transport retry counter exceeded (12))", "code=12"},
    {adapter_unusable, kBare, R"(n1.4021hfi_userinit_internal: assign_context command failed: Device or resource busy)", "host=n1 pid=4021"},
    {adapter_unusable, kBare, R"(n1.4021No free contexts could be obtained)", "host=n1 pid=4021"},
    {unreachable, kBare, R"(n1.4021Detected connection timeout: n2, n3)", "host=n1 pid=4021 peer=n2"},
    {adapter_unusable, kBare, R"(n1.4021PSM2 can't open hfi unit: 0 (err=23))", "host=n1 pid=4021"},
    {adapter_unusable, kBare, R"(n1.4021PSM2 no hfi units are active (err=23))", "host=n1 pid=4021"},
    {watchdog, kBare, R"(DeepEP dispatch forwarder timeout (RDMA meta), channel: 1)", ""},
    {adapter_unusable, kBare, R"(init.cu:12: non-zero status: 3 building transport map failed)", ""},
    {connect_failed, kBare, R"(ibrc.cpp:417: non-zero status: 110 ibv_modify_qp failed)", ""},
    {connect_failed, kBare, R"(ibgda.cpp:1519: non-zero status: 121 Error in mlx5dv_devx_obj_modify for INIT2RTR_QP with syndrome 1ffea3)", ""},
    {completion, kBare, R"(ibrc.cpp:900: non-zero status: 4 ibv_poll_cq failed, status: 4)", "code=4"},
    {registration_failed, kBare, R"(ibrc.cpp:498: non-zero status: 14 mem registration failed)", ""},
    // Launchers.
    {time_limit, kBare, R"(slurmstepd: error: *** JOB 77 ON n1 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***)", "job=77 year=2025 month=01 day=02 clock=03:04:05"},
    {node_failure, kBare, R"(slurmstepd: error: *** STEP 77.0 ON n1 CANCELLED AT 2025-01-02T03:04:05 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***)", "job=77 year=2025 month=01 day=02 clock=03:04:05"},
    {stopped, kBare, R"(slurmstepd: error: *** JOB 77 ON n1 CANCELLED AT 2025-01-02T03:04:05 DUE TO PREEMPTION ***)", "job=77 year=2025 month=01 day=02 clock=03:04:05"},
    {stopped, kBare, R"([2025-09-01T12:00:03.123] error: *** JOB 77 ON n1 CANCELLED AT 2025-09-01T12:00:03 DUE to SIGNAL Terminated ***)", "job=77 year=2025 month=09 day=01 clock=12:00:03"},
    {killing, kBare, R"( 0: slurmstepd: error: *** STEP 77.0 ON n1 CANCELLED AT 2025-01-02T03:04:05 ***)", "task=0 job=77 year=2025 month=01 day=02 clock=03:04:05"},
    {node_failure, kBare, R"(slurmstepd: error: *** JOB 77 ON n1 UNCORRECTABLE MEMORY ERROR AT 2025-01-02T03:04:05 ***)", "host=n1 job=77"},
    {node_failure, kBare, R"(srun: error: Node failure on n[2-3])", "peer=n[2-3]"},
    {node_failure, kBare, R"(srun: error: Task launch for StepId=77.0 failed on node n2: Socket timed out)", "peer=n2"},
    {host_memory, kBare, R"(srun: error: n2: task 11: Out Of Memory)", "host=n2 group=11"},
    {host_memory, kBare, R"(slurmstepd: error: Detected 2 oom_kill events in StepId=77.batch. Some of the step tasks have been OOM Killed.)", ""},
    {host_memory, kBare, R"(slurmstepd: error: Exceeded job memory limit)", ""},
    {exited, kBare, R"(srun: error: n2: tasks 8-10,12: Exited with exit code 1)", "host=n2 group=8-10,12 code=1"},
    {exited, kBare, R"(srun: error: n[2-3]: task 11: Segmentation fault (core dumped))", "detail=Segmentation group=11"},
    {killing, kBare, R"(srun: Terminating StepId=77.0)", "job=77"},
    {killing, kBare, R"(srun: Job step aborted: Waiting up to 32 seconds for job step to finish.)", ""},
    {time_limit, kBare, R"(=>> PBS: job killed: walltime 3610 exceeded limit 3600)", ""},
    {time_limit, kBare, R"(TERM_RUNLIMIT: job killed after reaching LSF run time limit.)", ""},
    {host_memory, kBare, R"(TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.)", ""},
    {time_limit, kBare, R"(60.1s: job.exception type=timeout severity=0 resource allocation expired)", ""},
    {stopped, kBare, R"(60.1s: job.exception type=cancel severity=0 interrupted by ctrl-C)", ""},
    {killing, kBare, R"(60.1s: job.exception type=exec severity=0 rank 3 exited and exit-timeout=30s has expired)", ""},
    {exited, kBare, R"(mpirun noticed that process rank 11 with PID 4021 on node n2 exited on signal 9 (Killed).)", "host=n2 pid=4021 rank=11 number=9"},
    {exited, kBare, R"(prterun noticed that process rank 11 with PID 4021 on node n2 exited on)", "host=n2 pid=4021 rank=11"},
    {more, kBare, R"(signal 9 (Killed).)", "number=9"},
    {exited, kBare, R"(mpirun has exited due to process rank 11 with PID 4021 on)", "rank=11"},
    {exited, kBare, R"(mpirun detected that one or more processes exited with non-zero status, thus causing)", ""},
    {more, kBare, R"(  Process name: [[4321,1],11])", "rank=11"},
    {more, kBare, R"(  Exit code:    1)", "code=1"},
    {killing, kBare, R"(ORTE was unable to reliably start one or more daemons.)", ""},
    {killing, kBare, R"(Primary job  terminated normally, but 1 process returned)", ""},
    {node_failure, kBare, R"(ORTE has lost communication with a remote daemon.)", ""},
    {more, kBare, R"(  Remote daemon: [[4321,0],1] on node n2)", "peer=n2"},
    {exited, kBare, R"(=   RANK 11 PID 4021 RUNNING AT n2)", "host=n2 pid=4021 rank=11"},
    {more, kBare, R"(=   KILLED BY SIGNAL: 9 (Killed))", "number=9"},
    {more, kBare, R"(=   EXIT CODE: 139)", "code=139"},
    {exited, kBare, R"([n2:mpispawn_1][child_handler] MPI process (rank: 11, pid: 4021) terminated with signal 9 -> abort job)", "host=n2 pid=4021 rank=11 number=9"},
    {exited, kBare, R"(n2.site: rank 4 died from signal 6 and dumped core)", "host=n2.site rank=4 number=6"},
    {exited, kBare, R"(n2.site: rank 4 exited with code 1)", "host=n2.site rank=4 code=1"},
    {exited, kBare, R"(E0816 01:45:40.183000 4000 api.py:869] failed (exitcode: -9) local_rank: 3 (pid: 4021) of binary: python)", "pid=4021 code=-9 month=08 day=16 clock=01:45:40"},
    {exited, kBare, R"(  host      : n2.site)", "host=n2.site"},
    {more, kBare, R"(  rank      : 11 (local_rank: 3))", "rank=11"},
    {more, kBare, R"(  exitcode  : -9 (pid: 4021))", "pid=4021 code=-9"},
    {killing, kBare, R"(Sending process 4022 closing signal SIGTERM)", ""},
    {killing, kBare, R"(Received Signals.SIGTERM death signal, shutting down workers)", ""},
    {killing, kBare, R"(n1: [2025-01-02 03:04:05,678] [INFO] [launch.py:319:sigkill_handler] Killing subprocess 4021)", "host=n1 year=2025 month=01 day=02 clock=03:04:05"},
    {exited, kBare, R"(['python', 'train.py'] exits with return code = -9)", "code=-9"},
    {killing, kBare, R"([default] Worker group FAILED. 2/3 attempts left; will restart worker group)", ""},
    {exited, kBare, R"(torch.multiprocessing.spawn.ProcessExitedException: process 3 terminated with signal SIGSEGV)", "rank=3 detail=SIGSEGV"},
    {exited, kBare, R"(job.sh: line 7:  4021 Killed                  ./solver)", "pid=4021 detail=Killed"},
    // Programs.
    {watchdog, kBare, R"([rank11]:[E816 01:45:40.183009389 ProcessGroupNCCL.cpp:616] [Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600029 milliseconds)", "rank=11 detail=ALLREDUCE group=1 code=7 number=600000 from=3 month=8 day=16 clock=01:45:40"},
    {watchdog, kBare, R"([E ProcessGroupNCCL.cpp:485] [Rank 3] Watchdog caught collective operation timeout: WorkNCCL(OpType=BROADCAST, Timeout(ms)=1800000) ran for 1800029 milliseconds)", "detail=BROADCAST number=1800000 from=3"},
    {progress, kBare, R"([PG ID 1 PG GUID 5 Rank 3]  failure detected by watchdog at work sequence id: 7 PG status: last enqueued work: 8, last completed work: 6)", "group=5 code=8 number=6 from=3"},
    {progress, kBare, R"([PG 0 (default_pg) Rank 3] Received a dump signal from  rank 7. Last enqueued NCCL work: 6, last completed NCCL work: -1.)", "group=0 code=6 number=-1 from=3"},
    {absent_rank, kBare, R"( - To our best knowledge, ranks [3, 5] are the lagging ranks that caused this timeout. They never joined any collectives)", "number=3"},
    {absent_rank, kBare, R"(   [3] finished collective #6, but didn't join collective #7 (count from 1))", "number=3"},
    {absent_rank, kBare, R"(RuntimeError: [Rank 0]: Rank 3 failed to pass monitoredBarrier in 30000 ms)", "number=3"},
    {mismatch, kBare, R"(RuntimeError: Detected mismatch between collectives on ranks. Rank 0 is running collective)", ""},
    {communication_error, kBare, R"(ProcessGroupNCCL's watchdog got stuck for 480 seconds without making progress)", ""},
    {communication_error, kBare, R"([Rank 3] Heartbeat monitor timed out! Process will be terminated)", ""},
    {gpu_memory, kBare, R"([rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 3 has)", "rank=3"},
    {gpu_memory, kBare, R"(XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4096 bytes.)", ""},
    {gpu_memory, kBare, R"(  what():  cudaErrorMemoryAllocation: out of memory)", ""},
    {crash, kBare, R"(  what():  failed to synchronize: cudaErrorIllegalAddress)", ""},
    {gpu_memory, kBare, R"(RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`)", ""},
    {gpu_fault, kBare, R"(RuntimeError: CUDA error: uncorrectable ECC error encountered)", ""},
    {gpu_fault, kBare, R"(RuntimeError: CUDA error: system not yet initialized)", ""},
    {gpu_fault, kBare, R"(HW Exception by GPU node-4 (Agent handle: 0x55d0) reason :GPU Hang)", ""},
    {communication_error, kBare, R"(RuntimeError: CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error)", ""},
    {crash, kBare, R"(RuntimeError: CUDA error: an illegal memory access was encountered)", ""},
    {crash, kBare, R"(Memory access fault by GPU node-4 (Agent handle: 0x55d0) on address 0x7f10.)", ""},
    {peer_closed, kBare, R"(RuntimeError: [pair.cc:534] Connection closed by peer [10.0.0.2]:41234)", "peer=10.0.0.2"},
    {peer_closed, kBare, R"(RuntimeError: [pair.cc:525] Read error [10.0.0.2]:41234: Connection reset by peer)", "peer=10.0.0.2"},
    {unreachable, kBare, R"(RuntimeError: [pair.cc:144] Connect timeout [10.0.0.2]:41234)", "peer=10.0.0.2"},
    {exception, kBare, R"(RuntimeError: The server socket has failed to listen on any local network address.)", "detail=listen"},
    {communication_error, kBare, R"(ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.)", ""},
    {communication_error, kBare, R"(RuntimeError: Socket Timeout)", ""},
    {communication_error, kBare, R"(  what():  NCCL error: remote process exited or there was a network error)", ""},
    {killing, kBare, R"(torch.distributed.elastic.multiprocessing.errors.ChildFailedError: )", ""},
    {killing, kBare, R"(torch.distributed.elastic.multiprocessing.api.SignalException: Process 4000 got signal: 15)", ""},
    {killing, kBare, R"(subprocess.CalledProcessError: Command '['/usr/bin/python3', 'train.py']' returned non-zero exit status 1.)", ""},
    {shared_memory, kBare, R"(ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).)", ""},
    {host_memory, kBare, R"(RuntimeError: DataLoader worker (pid 4021) is killed by signal: Killed.)", ""},
    {host_memory, kBare, R"(  what():  std::bad_alloc)", ""},
    {ignored_exception, kBare, R"(Exception ignored in: <function Pool.__del__ at 0x7f10>)", ""},
    {exception, kBare, R"(12: [rank99]: FileNotFoundError: [Errno 2] No such file or directory: 'a')", "task=12 rank=99 detail=FileNotFound group=[Errno "},
    {exception, kBare, R"((Worker pid=4021, ip=10.0.0.2) omegaconf.errors.ConfigException: no key)", "host=10.0.0.2 pid=4021 detail=Config"},
    {exception, kBare, R"([default3]:[rank3]: AssertionError)", "rank=3"},
    {exception, kBare, R"(terminate called after throwing an instance of 'std::out_of_range')", "detail=std::out_of_range"},
    {exception, kBare, R"(./solver: error while loading shared libraries: libm.so: cannot open shared object file)", "detail=libm.so"},
    {crash, kBare, R"(Fatal Python error: Segmentation fault)", "detail=Segmentation"},
    {exception, kBare, R"(requests.exceptions.ReadTimeout: read timed out)", "detail=ReadTimeout"},
    {crash, kBare, R"(Fortran runtime error: End of file)", ""},
    {gpu_fault, kBare, R"(n1: Test CUDA failure common.cu:941 'uncorrectable ECC error encountered')", "host=n1"},
    {crash, kBare, R"(forrtl: severe (174): SIGSEGV, segmentation fault occurred)", ""},
    {crash, kBare, R"(Program received signal SIGFPE: Floating-point exception - erroneous arithmetic operation.)", "detail=SIGFPE"},
    {crash, kBare, R"(solver: grid.c:12: main: Assertion `n > 0' failed.)", ""},
    {finished, kBare, R"(:::MLLOG {"key": "run_stop", "value": null, "metadata": {"status": "success"}})", ""},
    {finished, kBare, R"(Total wall time: 0:01:10)", ""},
    {finished, kBare, R"([launch.py:351:main] Process 4021 exits successfully.)", ""},
    {finished, kBare, R"([default] worker group successfully finished. Waiting 300 seconds for other agents to finish.)", ""},
    {finished, kBare, R"(`Trainer.fit` stopped: `max_epochs=3` reached.)", ""},
    {finished, kBare, R"({'train_runtime': 12.5, 'epoch': 3.0})", ""},
    {finished, kBare, R"(Training completed. Do not forget to share your model)", ""},
    {finished, kBare, R"(Successfully completed.)", ""},
    // The kernel, in each of its forms.
    {boot, kBare, R"([    0.000000] Linux version 6.8.0-52-generic)", "uptime=0"},
    {address, kBare, R"([    3.100000] systemd[1]: Hostname set to <n1>.)", "host=n1 uptime=3"},
    {shutdown, kBare, R"(Aug  7 06:18:01 n1 systemd-logind[900]: System is powering down.)", "host=n1 month=Aug day=7 clock=06:18:01"},
    {shutdown, kMlx5, R"(Shutdown was called)", ""},
    {registration_failed, kMlx5, R"(mlx5_cmd_out_err:779:(pid 0): CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x59c8a4))", ""},
    {driver_start, kMlx5, R"(firmware version: 28.39.1002)", ""},
    {carrier_lost, kBare, R"(Aug 17 06:18:01 n1 kernel: [ 4301.999258] mlx5_core 0000:3b:00.0 ens1: Link down)", "host=n1 device=ens1 pci=0000:3b:00.0 month=Aug day=17 clock=06:18:01 uptime=4301"},
    {carrier_gained, kBare, R"(2025-07-19T13:02:51+0200 n1 kernel: mlx5_core 0000:3b:00.0 ens1: Link up)", "host=n1 device=ens1 pci=0000:3b:00.0 year=2025 month=07 day=19 clock=13:02:51 zone=+0200"},
    {carrier_lost, kBare, R"([Sun Feb 23 16:24:18 2025] mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link DOWN)", "device=mlx5_0 pci=0000:3b:00.0 year=2025 month=Feb day=23 clock=16:24:18"},
    {carrier_gained, kBare, R"(kern  :info  : 2025-01-21T04:41:44,283302+00:00 mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link ACTIVE)", "device=mlx5_0 pci=0000:3b:00.0 year=2025 month=01 day=21 clock=04:41:44 zone=+00:00"},
    {carrier_lost, kBare, R"(6,3964,206764307,-;mlx4_en: ens1: Link Down)", "device=ens1 microseconds=206764307"},
    {carrier_gained, kBare, R"(n1: [  912.000316] mlx4_en: ens1: Link Up)", "host=n1 device=ens1 uptime=912"},
    {carrier_lost, kKernel, R"(bnxt_en 0000:3b:00.0 ens1: NIC Link is Down)", "device=ens1 pci=0000:3b:00.0"},
    {carrier_gained, kKernel, R"(ice 0000:3b:00.0 ens1: NIC Link is up 100 Gbps Full Duplex)", "device=ens1 pci=0000:3b:00.0"},
    {carrier_lost, kKernel, R"(infiniband rxe0: set down)", "device=rxe0"},
    {carrier_gained, kKernel, R"(infiniband rxe0: set active)", "device=rxe0"},
    {module_error, kMlx5, R"(port_module:247:(pid 0): Port module event[error]: module 0, Cable error, Power budget exceeded)", "detail=Power budget exceeded"},
    {overheating, kMlx5, R"(temp_warn:171:(pid 0): High temperature on sensors with bit set 0 1)", ""},
    {adapter_failed, kMlx5, R"(poll_health:840:(pid 0): device's health compromised - reached miss count)", ""},
    {adapter_failed, kMlx5, R"(poll_health:825:(pid 0): Fatal error 1 detected)", ""},
    {adapter_failed, kMlx5, R"(wait_func:1160:(pid 4021): CREATE_MKEY(0x200) timeout. Will cause a leak of a command resource)", ""},
    {adapter_failed, kMlx5, R"(health recovery flow aborted, PCI reads still not working)", ""},
    {adapter_failed, kKernel, R"(mlx4_core 0000:3b:00.0: Internal error detected:)", "pci=0000:3b:00.0"},
    {adapter_failed, kKernel, R"(mlx5_core: probe of 0000:3b:00.0 failed with error -110)", "pci=0000:3b:00.0"},
    {adapter_failed, kMlx5, R"(print_health_info:420:(pid 0): PCI slot is unavailable)", ""},
    {adapter_recovered, kKernel, R"(mlx4_core 0000:3b:00.0: device was reset successfully)", "pci=0000:3b:00.0"},
    {adapter_recovered, kMlx5, R"(health recovery succeeded)", ""},
    {adapter_remark, kMlx5, R"(mlx5_pcie_event:300:(pid 9): Detected insufficient power on the PCIe slot (27W).)", ""},
    {send_stall, kKernel, R"(mlx5_core 0000:3b:00.0 ens1: TX timeout detected)", "device=ens1 pci=0000:3b:00.0"},
    {carrier_gained, kKernel, R"(hfi1 0000:3b:00.0: hfi1_0: logical state changed to PORT_ACTIVE (0x4))", "device=hfi1_0 pci=0000:3b:00.0"},
    {carrier_lost, kKernel, R"(hfi1 0000:3b:00.0: hfi1_0: logical state changed to PORT_DOWN (0x1))", "device=hfi1_0 pci=0000:3b:00.0"},
    {send_stall, kKernel, R"(ib0: transmit timeout: latency 5000 msecs)", "device=ib0"},
    {carrier_lost, kBare, R"(Aug  7 06:18:01 n1 systemd-networkd[900]: ibp12s0: Lost carrier)", "host=n1 device=ibp12s0 month=Aug day=7 clock=06:18:01"},
    {carrier_gained, kBare, R"(Aug  7 06:18:01 n1 systemd-networkd[900]: ib0: Gained carrier)", "host=n1 device=ib0 month=Aug day=7 clock=06:18:01"},
    {bus_remark, kMlx5, R"(63.008 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x8 link at 0000:3a:00.0)", ""},
    {bus_remark, kMlx5, R"(AER: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID))", ""},
    {bus_error, kMlx5, R"(PCIe Bus Error: severity=Uncorrectable (Fatal), type=Transaction Layer, (Requester ID))", ""},
    {gpu_fault, kKernel, R"(nvidia 0000:9b:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID))", "pci=0000:9b:00.0"},
    {bus_error, kKernel, R"(pcieport 0000:3a:00.0: DPC: containment event, status:0x000d, ERR_FATAL received from 0000:3b:00.0)", "pci=0000:3b:00.0"},
    {bus_error, kKernel, R"(pcieport 0000:3a:00.0: DPC: containment event, status:0x0009 source:0x0000)", "pci=0000:3a:00.0"},
    {iommu_fault, kKernel, R"(DMAR: [DMA Read NO_PASID] Request device [3b:00.0] fault addr 0x7f10)", "pci=3b:00.0"},
    {iommu_fault, kMlx5, R"(AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0010 address=0x7f10 flags=0x0020])", ""},
    {storage_timeout, kKernel, R"(LNet: 900:0:(o2iblnd_cb.c:3400:kiblnd_check_conns()) Timed out tx for 10.1.0.2@o2ib1: 3 seconds)", "peer=10.1.0.2"},
    {storage_timeout, kKernel, R"(LNetError: 900:0:(o2iblnd_cb.c:3400:kiblnd_check_conns()) Timed out RDMA with 10.1.0.2@o2ib (56): c: 7)", "peer=10.1.0.2"},
    {xid, kKernel, R"(NVRM: Xid (PCI:0000:9b:00): 79, pid=4021, name=python, GPU has fallen off the bus.)", "pci=0000:9b:00 code=79"},
    {gpu_fault, kKernel, R"(NVRM: GPU 0000:9b:00.0: GPU has fallen off the bus.)", "pci=0000:9b:00.0"},
    {gpu_fault, kBare, R"(               NVRM: fallen off the bus and is not responding to commands.)", ""},
    {gpu_fault, kKernel, R"(nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 32)", "pci=0000:c1:00.0"},
    {gpu_fault, kBare, R"([Feb 27 2025 15:10:02] [ERROR] [tid 12727] detected NVSwitch fatal error 20034 on fid 0)", "year=2025 month=Feb day=27 clock=15:10:02"},
    {gpu_fault, kKernel, R"(amdgpu 0000:c1:00.0: amdgpu: GPU reset begin!)", "pci=0000:c1:00.0"},
    {host_memory, kKernel, R"(Memory cgroup out of memory: Killed process 4021 (python) total-vm:9000kB)", "pid=4021"},
    {crash, kKernel, R"(python[4021]: segfault at 8 ip 00007f10 sp 00007ffc error 4 in libc.so.6[7f00+1000])", "pid=4021"},
    {node_failure, kKernel, R"(mce: Uncorrected hardware memory error in user-access at 7f10)", ""},
    {node_failure, kKernel, R"(Kernel panic - not syncing: Fatal exception)", ""},
    {adapter_remark, kKernel, R"(nvidia-peermem nv_get_p2p_free_callback:127 ERROR detected invalid context, skipping further processing)", ""},
    // OpenSM.
    {manager_start, kOpenSm, R"(OpenSM 3.3.24)", ""},
    {manager_state, kOpenSm, R"(Entering STANDBY state)", "detail=STANDBY"},
    {subnet_up, kOpenSm, R"(SUBNET UP)", ""},
    {manager_error, kOpenSm, R"(SM port is down)", ""},
    {manager_error, kOpenSm, R"(Errors during initialization)", ""},
    {trap, kOpenSm, R"(log_trap_info: Received Generic Notice type:1 num:129 (Local Link integrity threshold reached) Producer:2 (Switch) from LID:7 Port 3 TID:0x81)", "lid=7 code=129 number=3"},
    {trap, kOpenSm, R"(log_trap_info: Received Generic Notice type:0x01 num:128 (Link state change) Producer:2 (Switch) from LID:0x001C TID:0x80)", "lid=0x001C code=128"},
    {node_guid, kOpenSm, R"(log_notice: Reporting Urgent Notice "Link state change" from switch LID 7, GUID 0x0002c90300000007)", "lid=7 guid=0x0002c90300000007"},
    {port_removed, kOpenSm, R"(drop_mgr_remove_port: Removed port with GUID:0x0002c9030000002c LID range [44, 44] of node:n2 HCA-1)", "lid=44 detail=n2 HCA-1 guid=0x0002c9030000002c"},
    {port_added, kOpenSm, R"(state_mgr_report_new_ports: Discovered new port with GUID:0x0002c9030000002c LID range [44,44] of node: n2 HCA-1)", "lid=44 detail=n2 HCA-1 guid=0x0002c9030000002c"},
    {link_state, kOpenSm, R"(osm_spst_rcv_process: Switch 0x0002c90300000007 leaf1 port 3 changed state from ACTIVE to DOWN)", "detail=leaf1 group=DOWN guid=0x0002c90300000007 number=3"},
    {duplicate_guid, kOpenSm, R"(report_duplicated_guid: ERR 0D01: Found duplicated node GUID.)", ""},
    {query_timeout, kOpenSm, R"(sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT): SubnGet(NodeInfo), attr_mod 0x0, TID 0x1a2b)", ""},
});
// clang-format on

}  // namespace examples

std::multiset<std::string> sorted_words(std::string_view text) {
  std::multiset<std::string> words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size());
    if (end > start) words.emplace(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::string fields_of(const importers::logs::MatchedLine& line) {
  std::string text;
  for (std::size_t index = 0; index < importers::logs::kFields; ++index) {
    const auto field = static_cast<importers::logs::Field>(index);
    if (!line[field].empty()) text += fmt::format("{}={} ", name_of(field), line[field]);
  }
  return text;
}

TEST(LogMessages, EveryPatternCanMatch) { EXPECT_THAT(Matcher::faults_of_tables(), testing::IsEmpty()); }

TEST(LogMessages, EveryRowHasAnExampleThatGivesItsFields) {
  Matcher matcher;
  std::set<std::size_t> rows;
  for (const Example& example : examples::kAll) {
    const std::string text = fmt::format("{}{}", example.prefix.text, example.line);
    SCOPED_TRACE(text);
    const importers::logs::MatchedLine line = matcher.match(text);
    ASSERT_NE(line.layout->message, nullptr);
    EXPECT_EQ(line.layout->message->sign, example.sign);
    EXPECT_EQ(sorted_words(fields_of(line)),
              sorted_words(fmt::format("{} {}", example.prefix.fields, example.fields)));
    rows.insert(line.layout->row);
  }
  EXPECT_EQ(rows.size(), Matcher::rows());
}

TEST(LogMessages, RoutineLinesAreNoMessages) {
  Matcher matcher;
  for (const std::string_view line : {
           "n1:4021:4090 [3] proxy.cc:1458 NCCL WARN [Service thread] Accept failed Resource temporarily "
           "unavailable",
           "n1.4021hfi_userinit_internal: Warning: assign_context command failed: Device or resource busy",
           "UserWarning: could not load a plugin due to an ImportError: no module",
           "    except ValueError: pass",
           "[  912.000316] mlx5_core 0000:3b:00.0: 252.048 Gb/s available PCIe bandwidth (16.0 GT/s PCIe x16 "
           "link)",
           "Aug  7 06:18:01 n1 systemd-networkd[900]: veth12: Lost carrier",
       })
    EXPECT_EQ(matcher.match(line).layout->message, nullptr) << line;
}

}  // namespace
}  // namespace fabscope::test
