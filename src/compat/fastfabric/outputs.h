// opasaquery's output types.
#pragma once

#include <functional>

#include "compat/fastfabric/field_printer.h"
#include "wire/exchange.h"

namespace fabscope::fastfabric {

struct Output {
  enum class Rule : std::uint8_t { between_records, between_lids, never };

  using PrintRecord = void (*)(FieldPrinter&, const Row&);
  using PrintTable = void (*)(FieldPrinter&, const wire::RecordTable&);

  std::string_view name;
  const wire::RecordType* type;
  /// The letters of the options that may choose its records.
  std::string_view selectors;
  std::variant<const char*, PrintRecord, PrintTable> printer;
  Rule rule = Rule::between_records;
};

/// Each name once, and for `legacy` those that can be asked for in InfiniBand's format.
std::span<const Output> outputs(bool legacy);

/// Gives the text in pieces.
void print_table(const Output& output, const wire::RecordTable& table, bool for_terminal,
                 const std::function<void(std::string_view)>& sink);

}  // namespace fabscope::fastfabric
