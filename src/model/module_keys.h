// The JSON keys of a module's readings, in snapshots and reports alike.
#pragma once

#include <array>
#include <utility>

#include "model/physical_layer.h"

namespace fabscope::model {

inline constexpr auto kModuleMonitors =
    std::to_array<std::pair<const char*, ModuleMonitor ModuleReadings::*>>({
        {"bias_milliamps", &ModuleReadings::bias_milliamps},
        {"celsius", &ModuleReadings::celsius},
        {"rx_dbm", &ModuleReadings::rx_dbm},
        {"tx_dbm", &ModuleReadings::tx_dbm},
        {"volts", &ModuleReadings::volts},
    });

inline constexpr auto kMonitorLimits =
    std::to_array<std::pair<const char*, std::optional<double> ModuleMonitor::*>>({
        {"high_alarm", &ModuleMonitor::high_alarm},
        {"high_warning", &ModuleMonitor::high_warning},
        {"low_alarm", &ModuleMonitor::low_alarm},
        {"low_warning", &ModuleMonitor::low_warning},
    });

}  // namespace fabscope::model
