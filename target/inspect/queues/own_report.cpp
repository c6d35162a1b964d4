#include "target/inspect/queues/own_report.h"

#include <cmath>

#include "base/text.h"
#include "target/inspect/json.h"
#include "target/inspect/reading.h"
#include "target/iscsi/iser/wire.h"
#include "target/srp/describe.h"

namespace rdmatgt::inspect {
namespace {

using iscsi::iser::ConnectData;

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }

srp::Fields describe_iser(Bytes data) {
  const auto connect = read_wire<ConnectData>(data);
  if (!connect) return {};
  return {
      {"flags", fmt::format("{:#04x}", connect->flags)},
      {"zero-based addresses",
       yes_or_no((connect->flags & ConnectData::kNoZeroBasedAddresses) == 0)},
      {"send with invalidate", yes_or_no((connect->flags & ConnectData::kNoInvalidation) == 0)}};
}

Json private_data(Bytes data, const srp::Fields& fields) {
  return {{"hex", to_hex(data)}, {"fields", fields}};
}

Json parameter_rows(const cm::Handshake& handshake) {
  const cm::Parameters& request = handshake.request;
  const cm::Parameters& reply = handshake.reply;
  Json rows = Json::array();
  const auto add = [&](const char* name, const std::string& asked, const std::string& answered) {
    rows.push_back({{"name", name}, {"request", asked}, {"reply", or_null(answered)}});
  };
  using std::to_string;
  add("responder resources", to_string(request.responder_resources),
      to_string(reply.responder_resources));
  add("initiator depth", to_string(request.initiator_depth), to_string(reply.initiator_depth));
  // iWARP's handshake carries only the two depths.
  if (handshake.fabric == cm::Fabric::kIwarp) return rows;
  add("flow control", yes_or_no(request.flow_control), yes_or_no(reply.flow_control));
  add("retry count", to_string(handshake.request_retry_count), "");
  add("RNR retry count", to_string(request.rnr_retry_count), to_string(reply.rnr_retry_count));
  add("SRQ", yes_or_no(request.srq), yes_or_no(reply.srq));
  return rows;
}

Json report_handshake(const cm::Handshake& handshake) {
  constexpr std::array kFabrics{"InfiniBand", "RoCE", "iWARP"};
  const auto text = [](const std::optional<Endpoint>& endpoint) {
    return endpoint ? Json(endpoint->to_string()) : Json();
  };
  // A REQ arrives padded, so only the length of our own reply tells the protocols apart.
  const bool iser = handshake.reply_data.size() == sizeof(ConnectData);
  const srp::Fields request =
      iser ? describe_iser(handshake.request_data) : srp::describe_request(handshake);
  const srp::Fields reply =
      iser ? describe_iser(handshake.reply_data) : srp::describe_reply(handshake);
  return {{"fabric", kFabrics.at(static_cast<size_t>(handshake.fabric))},
          {"local", text(handshake.local)},
          {"peer", text(handshake.peer)},
          {"fields", parameter_rows(handshake)},
          {"request_data", private_data(handshake.request_data, request)},
          {"reply_data", private_data(handshake.reply_data, reply)}};
}

// InfiniBand's table of RNR delays: 10 us, then doubling from 20 and 30 us; 0 is the longest.
uint32_t rnr_timer_us(uint8_t code) {
  const unsigned step = code % 32 == 0 ? 32 : code % 32;
  if (step == 1) return 10;
  return (step % 2 == 0 ? 10U : 15U) << (step / 2);
}

Json report_attributes(const std::optional<cm::QpAttributes>& known) {
  if (!known) return nullptr;
  const Json ack_timeout_us =
      known->ack_timeout == 0 ? Json() : Json(std::ldexp(4.096, known->ack_timeout));
  return {{"first_send_psn", known->first_send_psn},
          {"first_receive_psn", known->first_receive_psn},
          {"mtu_bytes", known->mtu_bytes},
          {"ack_timeout_us", ack_timeout_us},
          {"retry_count", known->retry_count},
          {"rnr_retry_count", known->rnr_retry_count},
          {"min_rnr_timer_us", rnr_timer_us(known->min_rnr_timer)},
          {"reads_out_max", known->reads_out_max},
          {"reads_in_max", known->reads_in_max}};
}

Json report_pending(const std::optional<cm::PendingWork>& work) {
  if (!work) return nullptr;
  return {{"opcode", work->opcode},
          {"bytes", work->bytes},
          {"signalled", work->signalled},
          {"age_us", count_in<std::chrono::microseconds>(work->age)}};
}

}  // namespace

Json report_own(const cm::QpDump& qp, unsigned thread) {
  Json send_queue{{"size", qp.send_queue_size},
                  {"producer_index", qp.producer_index},
                  {"consumer_index", qp.consumer_index},
                  {"in_use", qp.producer_index - qp.consumer_index},
                  {"backlog", qp.backlog},
                  {"first_pending", report_pending(qp.first_pending)},
                  {"last_pending", report_pending(qp.last_pending)}};
  return {{"channel", qp.channel_id},
          {"thread", thread},
          {"phase", qp.phase},
          {"attributes", report_attributes(qp.attributes)},
          {"send_queue", std::move(send_queue)},
          {"credits", qp.credits},
          {"messages_received", qp.messages_received},
          {"doorbells", qp.doorbells},
          {"last_error", or_null(qp.last_error)},
          {"handshake", report_handshake(qp.handshake)}};
}

Json report_own(const cm::CqDump& cq, unsigned thread) {
  Json latest = Json::array();
  for (const cm::CompletionDump& each : cq.latest) {
    latest.push_back({{"qp", each.qpn},
                      {"opcode", or_null(each.opcode)},
                      {"status", each.status},
                      {"bytes", each.bytes},
                      {"age_us", count_in<std::chrono::microseconds>(each.age)}});
  }
  return {{"thread", thread},        {"vector", cq.vector},        {"reserved", cq.reserved},
          {"qpns", cq.qpns},         {"polls", cq.polls},          {"completions", cq.completions},
          {"wake_ups", cq.wake_ups}, {"latest", std::move(latest)}};
}

Json report_own(const cm::SrqDump& srq, unsigned thread) {
  return {{"thread", thread},       {"size", srq.size},     {"buffer_bytes", srq.buffer_bytes},
          {"buffers", srq.buffers}, {"posted", srq.posted}, {"free", srq.free}};
}

}  // namespace rdmatgt::inspect
