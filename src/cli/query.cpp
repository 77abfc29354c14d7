#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "cli/access_options.h"
#include "cli/console.h"
#include "cli/query_selectors.h"
#include "collect/mgmt/sa/decode.h"
#include "collect/mgmt/sa/record_types.h"
#include "report/fabric/records.h"

namespace fabscope::cli {
namespace {

std::string list_of_query_types() {
  std::string text;
  std::string_view section;
  for (const mgmt::QueryType& type : mgmt::query_types()) {
    std::string_view where = type.omni_path == nullptr ? "InfiniBand's SA" : "Omni-Path's SA";
    if (type.omni_path != nullptr && type.infiniband != nullptr) where = "either fabric's SA";
    if (type.omni_path != nullptr && type.omni_path->recipient == wire::Recipient::omni_path_pa)
      where = "Omni-Path's PA";
    if (std::exchange(section, where) != where) text += fmt::format("From {}:\n", where);
    text += fmt::format("  {:<21} {}\n",
                        type.alias.empty() ? type.name : fmt::format("{}, {}", type.name, type.alias),
                        type.summary);
  }
  return text;
}

/// Zero says that there is no key, or that the administrator has withheld it.
bool holds_a_key(const model::RecordField& field) {
  if (field.name != "m_key" && field.name != "sm_key") return false;
  const auto* key = std::get_if<Hex>(&field.values.front());
  return key != nullptr && key->value != 0;
}

/// Records get pasted into tickets, and these keys would let their readers take over the subnet.
model::Record without_keys(model::Record record) {
  for (model::RecordField& field : record) {
    if (holds_a_key(field)) field.values.front() = std::monostate();
  }
  return record;
}

class Query final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"query", "Show the records of a subnet or performance administrator",
            list_of_query_types() +
                "\nExamples:\n"
                "  fabscope query node --node-type switch\n"
                "  fabscope query port --node leaf7 --port 23 --verbose\n"
                "  fabscope query path --to node42 --json\n"
                "  fabscope query pa-focus --focus integrity --fe fm1 --tls-ca ca.pem --tls-cert me.pem\n\n"
                "Exits 0, 1 on failure or if the table was cut short, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<std::string> types;
    for (const mgmt::QueryType& type : mgmt::query_types()) types.emplace_back(type.name);
    std::vector<Option> options{
        {"TYPE", "", "The records to show; see below", &type_name_, {}, types},
        {"--fields", "A,B", "Only these fields", &fields_},
        {"-v,--verbose", "", "Every field, as JSON has, in place of a table of the main ones", &verbose_}};
    selectors_.add_to(options);
    access_.add_to(options);
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (!type_name_) return refuse("name a type of record, such as 'node'");
    const mgmt::QueryType* kind = mgmt::find_query_type(*type_name_);
    if (kind == nullptr) return refuse(fmt::format("there is no type of record '{}'", *type_name_));
    const Result<mgmt::Access> access = access_.access();
    if (!access) return refuse(access.error().message);

    const Result<mgmt::Session> session = mgmt::Session::open(*access);
    if (!session) return failure(session.error());
    const wire::RecordType* type = session->is_omni_path() ? kind->omni_path : kind->infiniband;
    if (type == nullptr)
      return failure({fmt::format("{} has no {} records",
                                  session->is_omni_path() ? "Omni-Path" : "InfiniBand", kind->name)});
    if (selectors_.names_a_vf() && kind->of_a_vf != nullptr) type = kind->of_a_vf;

    const Result<std::vector<std::string>> fields = choose_fields(*kind, *type);
    if (!fields) return refuse(fields.error().message);
    if (session->is_omni_path() && selectors_.has_key_file())
      return refuse("--sm-key-file is for InfiniBand; Omni-Path's SA ignores a request that has one");
    Result<wire::Request> request = selectors_.request(*type, kind->name, *session);
    if (!request) return refuse(request.error().message);
    if (const Result<> added = selectors_.add_nodes(*request, *session); !added)
      return failure(added.error());
    const Result<mgmt::Administrator> administrator =
        type->recipient == wire::Recipient::omni_path_pa ? session->performance() : session->subnet();
    if (!administrator) return failure(administrator.error());

    const mgmt::Reply reply = administrator->ask(*request);
    if (reply || reply.records.is_cut_short())
      print(console, {session->is_omni_path() ? "omni-path" : "infiniband", kind->name, !reply.failure},
            *type, reply.records, *fields);
    const bool written = console.flush();
    if (reply.failure) return failure(*reply.failure);
    if (reply.records.empty() && !format_.json()) Console::say("no records");
    return written ? kSuccess : kFailure;
  }

 private:
  static int failure(const Error& error) {
    Console::say(error.message);
    return kFailure;
  }

  /// None stands for all.
  [[nodiscard]] Result<std::vector<std::string>> choose_fields(const mgmt::QueryType& kind,
                                                               const wire::RecordType& type) const {
    const std::vector<std::string_view> known = mgmt::field_names(type);
    const auto is_unknown = [&](const std::string& name) { return std::ranges::count(known, name) == 0; };
    std::vector<std::string> fields = split_at_commas(fields_);
    for (const std::string& name : fields) {
      if (is_unknown(name))
        return fail("{} has no field '{}'; it has {}", kind.name, name, fmt::join(known, ", "));
      if (std::ranges::count(fields, name) > 1) return fail("--fields names '{}' twice", name);
    }
    if (!fields.empty()) return fields;

    fields = split_at_commas(std::array{std::string(kind.columns)});
    std::erase_if(fields, is_unknown);
    if (fields.size() > 1 && (verbose_ || format_.json())) fields.clear();
    return fields;
  }

  void print(Console& console, const report::RecordsJson::Head& head, const wire::RecordType& type,
             const wire::RecordTable& table, std::span<const std::string> fields) const {
    const report::Sink sink = console.sink();
    const auto write_with = [&](auto writer) {
      mgmt::decode_records(type, table, fields, [&](const model::Record& record) {
        const bool hides = fields_.empty() && std::ranges::any_of(record, holds_a_key);
        hides ? writer.add(without_keys(record)) : writer.add(record);
      });
      writer.finish();
    };
    if (format_.json()) return write_with(report::RecordsJson(head, sink));
    write_with(report::RecordsText(!fields.empty() && !verbose_, console.style(), sink));
  }

  std::optional<std::string> type_name_;
  std::vector<std::string> fields_;
  bool verbose_ = false;
  QuerySelectors selectors_;
  AccessOptions access_;
  FormatOptions format_;
};

const Registered<Query> kQuery;

}  // namespace
}  // namespace fabscope::cli
