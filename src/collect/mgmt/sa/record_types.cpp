#include "collect/mgmt/sa/record_types.h"

#include "wire/opa/cable.h"
#include "wire/opa/pa_records.h"
#include "wire/opa/table_records.h"

namespace fabscope::mgmt {
namespace {

namespace ib = wire::ib;
namespace opa = wire::opa;

constexpr auto kQueryTypes = std::to_array<QueryType>({
    {"node", "", "Nodes", &opa::kNodes, &ib::kNodes,
     "lid,description,node_type,port_count,node_guid,port_guid"},
    {"desc", "", "Node descriptions alone", &opa::kNodes, &ib::kNodes, "description"},
    {"lid", "", "LIDs alone", &opa::kNodes, &ib::kNodes, "lid"},
    {"nodeguid", "", "Node GUIDs alone", &opa::kNodes, &ib::kNodes, "node_guid"},
    {"portguid", "", "Port GUIDs alone", &opa::kNodes, &ib::kNodes, "port_guid"},
    {"systemguid", "", "System image GUIDs alone", &opa::kNodes, &ib::kNodes, "system_guid"},
    {"portinfo", "port", "Ports", &opa::kPorts, &ib::kPorts,
     "lid,port,state,physical_state,width_active,speed_active,extended_speed_active,neighbor_guid,neighbor_"
     "port,link_down_reason"},
    {"link", "", "Links, once in each direction", &opa::kLinks, &ib::kLinks,
     "from_lid,from_port,to_lid,to_port"},
    {"path", "", "Paths", &opa::kPaths, &ib::kPaths,
     "source_lid,destination_lid,destination_gid,pkey,sl,mtu_bytes,bits_per_second"},
    {"swinfo", "switch", "Switches", &opa::kSwitches, &ib::kSwitches},
    {"sminfo", "sm", "Subnet managers", &opa::kManagers, &ib::kManagers,
     "lid,port_guid,state,priority,activity_count"},
    {"linfdb", "lft", "Unicast forwarding tables", &opa::kLinearBlocks, &ib::kLinearBlocks},
    {"mcfdb", "mft", "Multicast forwarding tables", &opa::kMulticastBlocks, &ib::kMulticastBlocks},
    {"pkey", "", "P_Key tables", &opa::kPkeyBlocks, &ib::kPkeyBlocks},
    {"mcmember", "multicast", "Members of multicast groups", &ib::kMembers, &ib::kMembers,
     "mgid,mlid,port_gid,join_state,pkey,sl,mtu_bytes"},
    {"service", "", "Registered services", &ib::kServices, &ib::kServices, "service_id,name,gid,pkey"},
    {"vlarb", "", "VL arbitration tables", &opa::kArbitrationBlocks, &ib::kArbitrationBlocks},
    {"inform", "", "Subscriptions to traps", &opa::kSubscriptions, &ib::kSubscriptions},
    {"classportinfo", "", "What the SA can do", &opa::kClassInfo, &ib::kClassInfo},

    {"sl2vl", "", "SL-to-VL maps", nullptr, &ib::kSlToVlMaps, "lid,input_port,output_port,vls"},
    {"guidinfo", "", "Alias GUIDs", nullptr, &ib::kGuidBlocks},

    {"fabricinfo", "", "Counts of nodes and links", &opa::kFabricSummary},
    {"cableinfo", "cable", "Cables: serial number, make and length", &opa::kCableParts, nullptr,
     "lid,port,serial_number,vendor,part_number,length_meters,technology"},
    {"quarantine", "", "Quarantined nodes, and why", &opa::kQuarantine},
    {"trace", "", "The nodes along a path", &opa::kTrace, nullptr,
     "node_type,node_guid,entry_port,exit_port"},
    {"vfinfo", "", "Virtual fabrics", &opa::kVirtualFabrics},
    {"slsc", "", "SL-to-SC maps", &opa::kSlToScMaps, nullptr, "lid,scs"},
    {"scsl", "", "SC-to-SL maps", &opa::kScToSlMaps, nullptr, "lid,sls"},
    {"scsc", "", "SC-to-SC maps", &opa::kScToScMaps, nullptr, "lid,input_port,output_port,secondary,scs"},
    {"scvlt", "", "SC-to-VL maps for sending", &opa::kScToVltMaps, nullptr, "lid,port,vls"},
    {"scvlnt", "", "SC-to-VL maps of the neighbor", &opa::kScToVlntMaps, nullptr, "lid,port,vls"},
    {"scvlr", "", "SC-to-VL maps for receiving", &opa::kScToVlrMaps, nullptr, "lid,port,vls"},
    {"bfrctrl", "", "Buffer limits", &opa::kBufferControls},
    {"conginfo", "", "Congestion control capabilities", &opa::kCongestionInfos},
    {"swcongset", "", "Congestion settings of switches", &opa::kSwitchCongestions},
    {"swportcong", "", "Congestion settings of switch ports", &opa::kPortCongestions},
    {"hficongset", "", "Congestion settings of adapters", &opa::kHostCongestions},
    {"hficongcon", "", "Congestion control tables of adapters", &opa::kCongestionBlocks},
    {"portgroup", "", "Port groups for adaptive routing", &opa::kPortGroupBlocks},
    {"portgroupfdb", "", "Forwarding to port groups", &opa::kGroupRouteBlocks},
    {"swcost", "", "Costs between switches", &opa::kSwitchCosts},
    {"dglist", "", "Names of device groups", &opa::kDeviceGroups, nullptr, "name"},
    {"dgmember", "", "Members of device groups", &opa::kGroupMembers, nullptr,
     "group,lid,port,port_guid,description"},
    {"dtree", "", "Nodes and their active ports", &opa::kTreeMembers},
    {"opa-mcmember", "", "mcmember in Omni-Path's own format", &opa::kMembers},
    {"opa-service", "", "service in Omni-Path's own format", &opa::kServices},

    {"pa-groups", "", "Names of the PA's port groups", &opa::kGroupList, nullptr, "name"},
    {"pa-vfs", "", "Names of the PA's virtual fabrics", &opa::kVfList, nullptr, "name"},
    {"pa-info", "", "Traffic and trouble in a group or virtual fabric", &opa::kGroupInfo, nullptr, "",
     &opa::kVfInfo},
    {"pa-ports", "", "The ports of a group or virtual fabric", &opa::kGroupPorts, nullptr,
     "description,node_guid,lid,port", &opa::kVfPorts},
    {"pa-links", "", "The links of a group", &opa::kGroupLinks, nullptr,
     "from_lid,from_port,to_lid,to_port,speed_active,downgrade_tx_active,downgrade_rx_active,status"},
    {"pa-focus", "", "The links that rank highest by --focus", &opa::kGroupFocus, nullptr,
     "description,port,value,status,neighbor_description,neighbor_port,neighbor_value,neighbor_status",
     &opa::kVfFocus},
    {"pa-counters", "", "One port's counters", &opa::kPortCounters, nullptr, "", &opa::kVfPortCounters},
    {"pa-image", "", "One sweep of the performance manager", &opa::kImageInfo},
    {"pa-config", "", "The performance manager's settings", &opa::kPmSettings},
    {"pa-classportinfo", "", "What the PA can do", &opa::kPaClassInfo},
});

}  // namespace

std::span<const QueryType> query_types() { return kQueryTypes; }

const QueryType* find_query_type(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kQueryTypes, [&](const QueryType& type) { return type.name == name || type.alias == name; });
  return found == kQueryTypes.end() || name.empty() ? nullptr : found;
}

}  // namespace fabscope::mgmt
