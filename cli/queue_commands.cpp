#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

std::string microseconds_text(Value value) {
  return value.present() ? duration_text(value.number() / 1e6) : "none";
}

std::string fraction_text(Value part, Value whole) {
  return whole.present() ? part.text() + "/" + whole.text() : "";
}

// Empty for the daemon, so that the column shows only with --all.
std::string owner_text(Value object) {
  const Value owner = object["kernel"]["owner"];
  if (!owner.present() || owner["daemon"].flag()) return "";
  return owner["pid"].present() ? fmt::format("{} ({})", owner["name"].text(), owner["pid"].text())
                                : fmt::format("[{}]", owner["name"].text());
}

void show_gaps(Value result) {
  say_labelled("The kernel's view is unavailable: ", result["unavailable"].raw_text());
  for (const Value device : result["devices"].items()) {
    say_labelled(device["name"].text() + ": ", device["reason"].raw_text());
  }
}

void show_pairs(const std::string& title, Value pairs) {
  if (!pairs.items().empty()) say("  {}:", title);
  for (const Value pair : pairs.items()) {
    const std::vector<Value> parts = pair.items();
    if (parts.size() == 2) say("    {:<22} {}", parts[0].text(), parts[1].text());
  }
}

void show_driver_table(Value object) {
  for (const Value group : object["kernel"]["driver"].items()) {
    show_pairs(group["title"].text(), group["entries"]);
  }
}

void show_handshake(Value handshake) {
  say("  {:<24} {:<8} REP", "Handshake over " + handshake["fabric"].text(), "REQ");
  for (const Value field : handshake["fields"].items()) {
    say("    {:<22} {:<8} {}", field["name"].text(), field["request"].text(),
        field["reply"].present() ? field["reply"].text() : "-");
  }
  show_pairs("The REQ's private data", handshake["request_data"]["fields"]);
  show_pairs("The REP's private data", handshake["reply_data"]["fields"]);
}

void show_pending(const char* label, Value work) {
  if (!work.present()) return;
  say("  {} pending: {} of {}, {}, {} old", label, work["opcode"].text(),
      bytes_text(work["bytes"].number()), work["signalled"].flag() ? "signalled" : "not signalled",
      microseconds_text(work["age_us"]));
}

void show_own_qp(Value own) {
  say("  {} on I/O thread {}; {} credits, {} messages received, {} doorbells", own["phase"].text(),
      own["thread"].text(), own["credits"].text(), own["messages_received"].text(),
      own["doorbells"].text());
  if (const Value path = own["attributes"]; path.present()) {
    say("  MTU {}, ACK timeout {}, {} retries, {} RNR retries, RNR timer {}, reads {} out and {} "
        "in",
        path["mtu_bytes"].text(), microseconds_text(path["ack_timeout_us"]),
        path["retry_count"].text(), path["rnr_retry_count"].text(),
        microseconds_text(path["min_rnr_timer_us"]), path["reads_out_max"].text(),
        path["reads_in_max"].text());
  }
  const Value queue = own["send_queue"];
  say("  Send queue: {} in use, producer {}, consumer {}, {} waiting for room",
      fraction_text(queue["in_use"], queue["size"]), queue["producer_index"].text(),
      queue["consumer_index"].text(), queue["backlog"].text());
  show_pending("First", queue["first_pending"]);
  show_pending("Last", queue["last_pending"]);
  say_labelled("  Last error: ", own["last_error"].raw_text());
  show_handshake(own["handshake"]);
}

void show_qps(Value result, bool detail) {
  Table table({"DEVICE", ">PORT", ">QPN", ">PEER QPN", "TYPE", "STATE", ">SESSION", "HOST",
               "TRANSPORT", ">CQ", ">SEND QUEUE", ">CREDITS", "?PEER", "?OWNER", "?LAST ERROR"});
  for (const Value qp : result["qps"].items()) {
    const Value own = qp["daemon"];
    table.add({qp["device"].text(), qp["port"].text(), qp["qpn"].text(), qp["peer_qpn"].text(),
               qp["type"].text(), qp["state"].text(), qp["session"].text(), qp["host"].text(),
               qp["transport"].text(), qp["cq"].text(),
               fraction_text(own["send_queue"]["in_use"], own["send_queue"]["size"]),
               own["credits"].text(), own["handshake"]["peer"].text(), owner_text(qp),
               own["last_error"].text()});
  }
  table.print("No queue pairs.");
  if (!detail) return;
  for (const Value qp : result["qps"].items()) {
    say("\nQP {} on {}", qp["qpn"].text(), qp["device"].text());
    say_labelled("  Send PSN: ", qp["kernel"]["send_psn"].text());
    say_labelled("  Receive PSN: ", qp["kernel"]["receive_psn"].text());
    if (qp["daemon"].present()) show_own_qp(qp["daemon"]);
    show_driver_table(qp);
  }
}

void show_cqs(Value result, bool detail) {
  Table table({"DEVICE", ">CQ", ">CQN", ">SIZE", ">RESERVED", ">THREAD", ">VECTOR", ">QPS",
               ">POLLS", ">COMPLETIONS", ">WAKE-UPS", "?OWNER"});
  for (const Value cq : result["cqs"].items()) {
    const Value own = cq["daemon"];
    table.add({cq["device"].text(), cq["id"].text(), cq["cqn"].text(), cq["size"].text(),
               own["reserved"].text(), own["thread"].text(), own["vector"].text(),
               own.present() ? std::to_string(own["qpns"].items().size()) : "", own["polls"].text(),
               own["completions"].text(), own["wake_ups"].text(), owner_text(cq)});
  }
  table.print("No completion queues.");
  if (!detail) return;
  for (const Value cq : result["cqs"].items()) {
    const bool own = cq["id"].present();
    say("\n{} {} on {}", own ? "CQ" : "CQN", cq[own ? "id" : "cqn"].text(), cq["device"].text());
    say_labelled("  QPs: ", cq["daemon"]["qpns"].text());
    for (const Value each : cq["daemon"]["latest"].items()) {
      say("  {:>8} ago  QP {:<6} {:<13} {}", microseconds_text(each["age_us"]), each["qp"].text(),
          each["opcode"].text(), each["status"].text());
    }
    show_driver_table(cq);
  }
}

struct Column {
  std::string heading;
  std::string key;
  bool from_daemon = false;
};

void show_objects(const std::string& noun, Value objects, std::vector<Column> columns,
                  bool detail) {
  if (objects.items().empty()) return;
  columns.insert(columns.begin(), {{"DEVICE", "device"}, {">" + noun, "id"}});
  std::vector<std::string> headings;
  std::ranges::transform(columns, std::back_inserter(headings), &Column::heading);
  headings.emplace_back("?OWNER");
  Table table(headings);
  for (const Value object : objects.items()) {
    std::vector<std::string> row;
    std::ranges::transform(columns, std::back_inserter(row), [&](const Column& column) {
      return (column.from_daemon ? object["daemon"] : object)[column.key].text();
    });
    row.push_back(owner_text(object));
    table.add(std::move(row));
  }
  say("");
  table.print("");
  for (const Value object : objects.items()) {
    if (!detail || object["kernel"]["driver"].items().empty()) continue;
    say("\n{} {} on {}", noun, object["id"].text(), object["device"].text());
    show_driver_table(object);
  }
}

void show_resources(Value result, bool detail) {
  Table counts({"ALL OWNERS", ">QPS", ">CQS", ">CM IDS", ">MRS", ">PDS", ">SRQS"});
  for (const Value each : result["counts"].items()) {
    counts.add({each["device"].text(), each["qp"].text(), each["cq"].text(), each["cm_id"].text(),
                each["mr"].text(), each["pd"].text(), each["srq"].text()});
  }
  counts.print("No RDMA resources.");
  show_objects("CM ID", result["cm_ids"],
               {{"STATE", "state"},
                {"SPACE", "port_space"},
                {">QP", "qp"},
                {">SESSION", "session"},
                {"HOST", "host"},
                {"LOCAL", "local"},
                {"PEER", "peer"}},
               detail);
  show_objects("SRQ", result["srqs"],
               {{">SRQN", "srqn"},
                {">THREAD", "thread", true},
                {">SIZE", "size", true},
                {">BUFFERS", "buffers", true},
                {">POSTED", "posted", true},
                {">FREE", "free", true}},
               detail);
  show_objects("PD", result["pds"], {{">USERS", "users"}}, detail);
  show_objects("MR", result["mrs"],
               {{">BYTES", "bytes"}, {">PD", "pd"}, {"?LKEY", "lkey"}, {"?RKEY", "rkey"}}, detail);
}

// With the options that the three commands share.
Command queue_command(Command command, void (*show)(Value, bool), const char* detail_help) {
  command.parameters =
      std::move(command.parameters) +
      std::vector<Parameter>{
          {"--device", "device", Type::kText, "Only this adapter's"},
          {"--all", "all", Type::kFlag, "Also those of the kernel and of other programs"},
          {"--detail", "detail", Type::kFlag, detail_help},
          {"--fresh", "fresh", Type::kFlag,
           "Ask the kernel even if it answered in the last second"}};
  command.run = [show, method = command.name](Context& context, Json& arguments) {
    const bool detail = arguments.erase("detail") > 0 || arguments.contains("qpn");
    return query(method, [&](Value result) {
      show(result, detail);
      show_gaps(result);
    })(context, arguments);
  };
  return command;
}

}  // namespace

Chapter inspect_commands() {
  return {
      "Inspect RDMA",
      {adapters_command(),
       queue_command({.name = "qps",
                      .summary = "Queue pairs, with their sessions",
                      .parameters = {{"HOST", "host", Type::kHost, "Only this host's"},
                                     {"--session", "session", Type::kNumber, "Only this session's"},
                                     {"--qpn", "qpn", Type::kNumber, "Only this one, in detail"}},
                      .examples = {"qps", "qps node1 --detail", "qps --all --qpn 19"}},
                     show_qps, "Also pending work, the handshake and the driver's table"),
       queue_command(
           {.name = "cqs", .summary = "Completion queues", .examples = {"cqs", "cqs --detail"}},
           show_cqs, "Also the latest completions and the driver's table"),
       queue_command({.name = "resources",
                      .summary = "CM IDs, shared receive queues, protection domains and memory",
                      .examples = {"resources", "resources --all --device mlx5_0"}},
                     show_resources, "Also the driver's tables")}};
}

}  // namespace rdmatgt::cli
