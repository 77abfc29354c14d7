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
extern const Importer kIbnetdiscover;
extern const Importer kPortList;
extern const Importer kForwardingDump;
extern const Importer kSlurmTopology;
extern const Importer kCablingPlan;
extern const Importer kNameMap;
extern const Importer kSysfsTree;
extern const Importer kHostTools;
extern const Importer kSosreport;

inline constexpr std::array kImporters{&kStore,         &kStoreLog,      &kCapture,  &kMeshResults,
                                       &kSnapshot,      &kIbnetdiscover, &kPortList, &kForwardingDump,
                                       &kSlurmTopology, &kCablingPlan,   &kNameMap,  &kSysfsTree,
                                       &kHostTools,     &kSosreport};

}  // namespace fabscope::importers
