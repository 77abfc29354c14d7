#include "packets/view/ucx_trace.h"

#include "base/text/text.h"
#include "packets/view/value.h"
#include "wire/ucx_address.h"

namespace fabscope::packets {
namespace {

void append_message(TextBuffer& out, const ActiveMessage& message) {
  out << " am " << message.id << ' ';
  const std::string_view name = wire::name_of(wire::kUcpHandlerNames, message.id);
  const wire::UcpHandler* handler = message.ucp_handler();
  if (handler == nullptr) {
    if (!name.empty()) out << name << ' ';
    out << "len " << message.length;
  } else {
    out << name;
    for (const wire::Field& field : handler->header.fields) {
      for_each_value({&handler->header, message.body}, field, [&](const Value& value) {
        const std::string_view meaning = wire::name_of(field.codes, value.number);
        if (meaning.empty()) out << ' ' << field.name << ' ' << value;
        if (!meaning.empty()) out << ' ' << meaning;
      });
    }
    const auto length = message.data_length();
    if (!length) return;
    out << " len " << *length;
  }
  if (!message.ends_here) out << '+';
}

void append_too_short(TextBuffer& out, const UcxUdView& ucx, std::string_view what) {
  out << ' ' << what
      << (ucx.body.size() < ucx.body_length ? " [cut by the snap length]" : " [malformed: too short]");
}

void append_control(TextBuffer& out, const UcxUdView& ucx) {
  const auto control = wire::View<wire::kUcxControl>::of(ucx.body);
  const auto request = wire::View<wire::kUcxCreq>::of(ucx.body);
  const auto reply = wire::View<wire::kUcxCrep>::of(ucx.body);
  const std::string_view name = wire::name_of(wire::kUcxControlTypes, ucx.control_type().value_or(0));
  if (!control || !request || !reply) {
    append_too_short(out, ucx, name.empty() ? "CTL" : name);
    return;
  }
  if (name.empty()) out << " <unknown control packet " << control->get<"type">() << '>';
  if (!name.empty()) out << ' ' << name;
  out << " from " << printable(padded_text(control->get<"host">())) << ':' << control->get<"pid">();

  if (control->get<"type">() == wire::kUcxCrepType) out << " src_ep_id " << reply->get<"src_ep">();
  if (control->get<"type">() != wire::kUcxCreqType) return;
  const bool whole = ucx.body.size() == ucx.body_length;
  out << " qpn " << Hex{request->get<"qpn">()} << ' '
      << (whole ? wire::ucx_address_text(ucx.body.subspan(wire::kUcxControl.size)) : "<address cut>")
      << " epid " << request->get<"ep">() << " cid " << request->get<"conn_sn">() << " path "
      << request->get<"path">();
}

void append_put(TextBuffer& out, const UcxUdView& ucx) {
  if (const auto put = wire::View<wire::kUcxPut>::of(ucx.body)) {
    out << " PUT: " << Hex{put->get<"address">()} << " len " << ucx.body_length - wire::kUcxPut.size;
  } else {
    append_too_short(out, ucx, "PUT");
  }
}

}  // namespace

void append_trace(TextBuffer& out, const UcxUdView& ucx) {
  const auto& header = ucx.header;
  out << " dst " << header.get<"dest_ep">() << " psn " << header.get<"psn">() << " apsn "
      << header.get<"ack_psn">() << ' ' << (header.get<"ack_req">() != 0 ? 'r' : '-')
      << (header.get<"ecn">() != 0 ? 'e' : '-');
  if (const auto message = ucx.active_message()) append_message(out, *message);
  if (ucx.kind == wire::UcxKind::nack) out << " NACK";
  if (ucx.kind == wire::UcxKind::put) append_put(out, ucx);
  if (ucx.kind == wire::UcxKind::control) append_control(out, ucx);
}

void append_trace(TextBuffer& out, const UcxRcView& ucx) {
  const auto message = ucx.active_message();
  if (!message) {
    out << " FC pure grant am";
    return;
  }
  const char hard_request = ucx.header.get<"fc.hard_req">() != 0 ? 'h' : '-';
  out << ' ' << (ucx.header.get<"fc.soft_req">() != 0 ? 's' : hard_request)
      << (ucx.header.get<"fc.grant">() != 0 ? 'g' : '-');
  append_message(out, *message);
}

}  // namespace fabscope::packets
