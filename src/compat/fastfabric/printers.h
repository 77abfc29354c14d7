// opasaquery's text for each record.
#pragma once

#include "compat/fastfabric/sheet.h"
#include "wire/exchange.h"

namespace fabscope::fastfabric {

void print_port(Sheet& sheet, const Row& row);
void print_infiniband_port(Sheet& sheet, const Row& row);

void print_node(Sheet& sheet, const Row& row);
void print_manager(Sheet& sheet, const Row& row);
void print_class(Sheet& sheet, const Row& row);
void print_summary(Sheet& sheet, const Row& row);
void print_path(Sheet& sheet, const Row& row);
void print_hop(Sheet& sheet, const Row& row);
void print_service(Sheet& sheet, const Row& row);
void print_member(Sheet& sheet, const Row& row);
void print_subscription(Sheet& sheet, const Row& row);
void print_virtual_fabric(Sheet& sheet, const Row& row);
void print_virtual_fabric_in_words(Sheet& sheet, const Row& row);
void print_virtual_fabric_in_codes(Sheet& sheet, const Row& row);
void print_tree_member(Sheet& sheet, const Row& row);

void print_switch(Sheet& sheet, const Row& row);
void print_linear_block(Sheet& sheet, const Row& row);
void print_multicast_block(Sheet& sheet, const Row& row);
void print_port_group_block(Sheet& sheet, const Row& row);
void print_group_route_block(Sheet& sheet, const Row& row);
void print_switch_cost(Sheet& sheet, const Row& row);
void print_pkey_block(Sheet& sheet, const Row& row);
void print_sc_to_sc(Sheet& sheet, const Row& row);
void print_sl_to_sc(Sheet& sheet, const Row& row);
void print_sc_to_sl(Sheet& sheet, const Row& row);
void print_sc_to_vl(Sheet& sheet, const Row& row, std::string_view title);
void print_arbitration_block(Sheet& sheet, const Row& row);
void print_buffer_control(Sheet& sheet, const Row& row);
void print_switch_congestion(Sheet& sheet, const Row& row);
void print_host_congestion(Sheet& sheet, const Row& row);
void print_congestion_block(Sheet& sheet, const Row& row);

void print_quarantine(Sheet& sheet, const wire::RecordTable& table);
void print_device_groups(Sheet& sheet, const wire::RecordTable& table);
void print_cables(Sheet& sheet, const wire::RecordTable& table);

}  // namespace fabscope::fastfabric
