// Every format that a path may hold. A new one is a file that defines its `Importer`, and its name here.
#pragma once

#include <array>

#include "importers/importer.h"

namespace fabscope::importers {

extern const Importer kStore;
extern const Importer kStoreLog;
extern const Importer kCapture;
extern const Importer kMeshResults;
extern const Importer kSnapshot;
extern const Importer kHostSnapshots;
extern const Importer kIbdiagnetDatabase;
extern const Importer kIbdiagnetCables;
extern const Importer kIbdiagnetNetDump;
extern const Importer kIbdiagnetPortDump;
extern const Importer kIbdiagnetReport;
extern const Importer kIbnetdiscover;
extern const Importer kPortList;
extern const Importer kForwardingDump;
extern const Importer kSubnetList;
extern const Importer kFdbs;
extern const Importer kIblinkinfo;
extern const Importer kIbqueryerrors;
extern const Importer kSlurmTopology;
extern const Importer kCablingPlan;
extern const Importer kNameMap;
extern const Importer kSysfsTree;
extern const Importer kHostTools;
extern const Importer kSosreport;
extern const Importer kNcclTests;
extern const Importer kLog;

inline constexpr std::array kImporters{
    &kStore,
    &kStoreLog,
    &kCapture,
    &kMeshResults,
    &kSnapshot,
    &kHostSnapshots,
    &kIbdiagnetDatabase,
    &kIbdiagnetCables,
    &kIbdiagnetNetDump,
    &kIbdiagnetPortDump,
    &kIbdiagnetReport,
    &kIbnetdiscover,
    &kPortList,
    &kForwardingDump,
    &kSubnetList,
    &kFdbs,
    &kIblinkinfo,
    &kIbqueryerrors,
    &kSlurmTopology,
    &kCablingPlan,
    &kNameMap,
    &kSysfsTree,
    &kHostTools,
    &kSosreport,
    &kNcclTests,
    &kLog,
};

}  // namespace fabscope::importers
