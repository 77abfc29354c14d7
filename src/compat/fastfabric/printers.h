// opasaquery's text for each record.
#pragma once

#include "compat/fastfabric/field_printer.h"
#include "wire/exchange.h"

namespace fabscope::fastfabric {

void print_port(FieldPrinter& printer, const Row& row);
void print_infiniband_port(FieldPrinter& printer, const Row& row);

void print_node(FieldPrinter& printer, const Row& row);
void print_manager(FieldPrinter& printer, const Row& row);
void print_class(FieldPrinter& printer, const Row& row);
void print_summary(FieldPrinter& printer, const Row& row);
void print_path(FieldPrinter& printer, const Row& row);
void print_hop(FieldPrinter& printer, const Row& row);
void print_service(FieldPrinter& printer, const Row& row);
void print_member(FieldPrinter& printer, const Row& row);
void print_subscription(FieldPrinter& printer, const Row& row);
void print_virtual_fabric(FieldPrinter& printer, const Row& row);
void print_virtual_fabric_in_words(FieldPrinter& printer, const Row& row);
void print_virtual_fabric_in_codes(FieldPrinter& printer, const Row& row);
void print_tree_member(FieldPrinter& printer, const Row& row);

void print_switch(FieldPrinter& printer, const Row& row);
void print_linear_block(FieldPrinter& printer, const Row& row);
void print_multicast_block(FieldPrinter& printer, const Row& row);
void print_port_group_block(FieldPrinter& printer, const Row& row);
void print_group_route_block(FieldPrinter& printer, const Row& row);
void print_switch_cost(FieldPrinter& printer, const Row& row);
void print_pkey_block(FieldPrinter& printer, const Row& row);
void print_sc_to_sc(FieldPrinter& printer, const Row& row);
void print_sl_to_sc(FieldPrinter& printer, const Row& row);
void print_sc_to_sl(FieldPrinter& printer, const Row& row);
void print_sc_to_vl(FieldPrinter& printer, const Row& row, std::string_view title);
void print_arbitration_block(FieldPrinter& printer, const Row& row);
void print_buffer_control(FieldPrinter& printer, const Row& row);
void print_switch_congestion(FieldPrinter& printer, const Row& row);
void print_host_congestion(FieldPrinter& printer, const Row& row);
void print_congestion_block(FieldPrinter& printer, const Row& row);

void print_quarantine(FieldPrinter& printer, const wire::RecordTable& table);
void print_device_groups(FieldPrinter& printer, const wire::RecordTable& table);
void print_cables(FieldPrinter& printer, const wire::RecordTable& table);

}  // namespace fabscope::fastfabric
