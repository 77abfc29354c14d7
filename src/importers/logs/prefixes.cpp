// What libraries, launchers and loggers put before a message.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const LinePrefix> line_prefixes() {
  using enum model::LogWriter;
  // clang-format off
  static constexpr auto kPrefixes = std::to_array<LinePrefix>({
      // The writer's own: NCCL; UCX and Open MPI; MVAPICH; PSM2 and PSM3; PyTorch.
      {R"((?P<host>[A-Za-z0-9][\w-]*)(?:\.[A-Za-z][\w-]*\.[\w.-]+)?:{pid}:\d+ \[-?\d+\] )", job},
      {R"(\[(?P<host>[\d.-]*[A-Za-z][\w.-]*):{pid} *:(?:\d+|a)(?::\d+)?\])"},
      {R"(\[(?P<host>[\d.-]*[A-Za-z][\w.-]*):(?P<pid>\d{4,}) ?\])"},
      {R"(\[{host}\]\[\[\d+,\d+\],{rank}\])", job},
      {R"(\[{host}:mpi_rank_{rank}\])", job},
      {R"((?:^|\s)(?P<host>[A-Za-z][\w.-]*)\.(?P<pid>\d{3,})(?:\w*:? ?)$)"},
      {R"({host}:pid{pid}[.:])"},
      {R"(\[rank{rank}\]:)", job},
      // nccl-tests.
      {R"({host}: Test \w+ failure \S+ '$)", job},
      // OpenSM.
      {R"({month} +{day} {clock} \d{6} \[[[:xdigit:]]+\] (?:0x\d\d )?-> )", manager},
      // syslog and the journal.
      {R"(^(?:\S+: ?)?(?:<\d+>)?(?:\w{3} )?{month} +{day} {clock}(?:\.\d+)? {host} [\w./@()-]+(?:\[\d+\])?: )", kernel},
      {R"(^(?:\S+: ?)?{year}-(?P<month>\d\d)-{day}T{clock}(?:\.\d+)?{zone} {host} (?:kernel|[\w./@()-]+\[\d+\]): )", kernel},
      {R"(^\[ *{uptime}\.\d{6}\] {host} kernel: )", kernel},
      // dmesg, with -T, with --time-format iso, and by itself; and /dev/kmsg.
      {R"(\[\w{3} {month} +{day} {clock} {year}\] )", kernel},
      {R"({year}-(?P<month>\d\d)-{day}T{clock},\d{6}{zone} )", kernel},
      {R"(\[{epoch}\.\d+\] )"},
      {R"(\[ *(?P<uptime>\d{1,9})\.\d{6}(?: <[ \d.]+>)?\])", kernel},
      {R"(^(?:\[ *\+\d+\.\d{6}\]|\[\w{3}[ \d]\d \d\d:\d\d\]) )", kernel},
      {R"(^\d+,\d+,{microseconds},[-c+][^;]*;)", kernel},
      // Other times: ISO's and Python's; glog's, which PyTorch uses; NVIDIA Fabric Manager's.
      {R"({year}[-/](?P<month>\d\d)[-/]{day}[T _]{clock}(?:[.,]\d+)?(?: ?{zone}\b)?)"},
      {R"(\b[EWIF](?P<month>\d\d?)(?P<day>\d\d) {clock}\.\d+ )"},
      {R"(\[{month} {day} {year} {clock}\] \[\w+\] \[tid \d+\] )", kernel},
      // Launchers: srun; mpirun; MPICH; Ray; kubectl; pdsh, clush and DeepSpeed.
      {R"(^ *{task}: )"},
      {R"(\[\d+,{task}\]<std\w+>:)", job},
      {R"(^\[{task}\] ?)"},
      {R"(pid={pid}, ip=(?P<host>[\d.]+)\))"},
      {R"(^\[pod/{host}/[\w.-]+\] )"},
      {R"(^(?P<host>[A-Za-z][A-Za-z.-]*\d[A-Za-z\d.-]*): +(?:\[|$|[WE]\d{4} |kern +:|\d{4}-\d\d-))"},
  });
  // clang-format on
  return kPrefixes;
}

}  // namespace fabscope::importers::logs
