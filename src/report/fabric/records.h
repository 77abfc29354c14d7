// An administrator's records as text or JSON, written one at a time.
#pragma once

#include <optional>
#include <span>

#include "base/text/json_writer.h"
#include "model/record.h"
#include "report/sink.h"
#include "report/table.h"

namespace fabscope::report {

/// A line for each record if `as_table`, else a line for each field. One column alone has no title.
class RecordsText {
 public:
  RecordsText(bool as_table, const Style& style, Sink sink)
      : as_table_(as_table), style_(style), sink_(std::move(sink)) {}

  void add(const model::Record& record);
  void finish();

 private:
  void add_block(const model::Record& record);
  void add_row(const model::Record& record);

  bool as_table_;
  Style style_;
  Sink sink_;
  std::optional<Table> table_;
  TextBuffer out_;
  bool first_ = true;
};

class RecordsJson {
 public:
  struct Head {
    std::string_view fabric;
    std::string_view type;
    bool complete = true;
  };

  RecordsJson(const Head& head, Sink sink);

  void add(const model::Record& record);
  void finish();

 private:
  JsonWriter json_;
};

/// Calls `visit` with each field that has no group, and with each whole group.
template <typename Visit>
void each_member(const model::Record& record, Visit visit) {
  for (auto first = record.begin(); first != record.end();) {
    auto last = first + 1;
    while (!first->group.empty() && last != record.end() && last->group == first->group) ++last;
    visit(std::span(first, last));
    first = last;
  }
}

}  // namespace fabscope::report
