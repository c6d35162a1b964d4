#include "target/iscsi/core/tasks.h"

#include <algorithm>

namespace rdmatgt::iscsi {
namespace {

using scsi::Function;

scsi::Attribute attribute_of(const Request& request) {
  switch (request.flags & 7) {
    case 2: return scsi::Attribute::kOrdered;
    case 3: return scsi::Attribute::kHeadOfQueue;
    case 4: return scsi::Attribute::kAca;
    default: return scsi::Attribute::kSimple;
  }
}

std::optional<Function> scsi_function(ManageFunction function) {
  switch (function) {
    case ManageFunction::kAbortTask: return Function::kAbortTask;
    case ManageFunction::kAbortTaskSet: return Function::kAbortTaskSet;
    case ManageFunction::kClearTaskSet: return Function::kClearTaskSet;
    case ManageFunction::kLunReset: return Function::kLunReset;
    case ManageFunction::kWarmReset:
    case ManageFunction::kColdReset: return Function::kTargetReset;
    case ManageFunction::kQueryTask: return Function::kQueryTask;
    case ManageFunction::kQueryTaskSet: return Function::kQueryTaskSet;
    case ManageFunction::kNexusReset: return Function::kNexusReset;
    default: return std::nullopt;
  }
}

bool is_query(Function function) {
  return function == Function::kQueryTask || function == Function::kQueryTaskSet;
}

bool concerns(Function function, uint64_t lun, uint32_t tag, const Command& command) {
  if (function == Function::kTargetReset || function == Function::kNexusReset) return true;
  const bool one_task = function == Function::kAbortTask || function == Function::kQueryTask;
  return command.lun == lun && (!one_task || command.tag == tag);
}

void set_residual(const Command& command, Reply& status) {
  const bool writes =
      command.out_bytes > 0 || (command.in_bytes == 0 && command.wanted_in_bytes == 0);
  const uint32_t offered = writes ? command.out_bytes : command.in_bytes;
  const uint32_t wanted = writes ? command.wanted_out_bytes : command.wanted_in_bytes;
  const uint32_t moved = writes ? wanted : command.reply_bytes;
  if (wanted > offered) {
    status.flags |= flag::kOverflow;
    status.count = wanted - offered;
  } else if (moved < offered) {
    status.flags |= flag::kUnderflow;
    status.count = offered - moved;
  }
}

}  // namespace

void Command::respond() { tasks_->respond(*this); }

const char* Tasks::fault_in(const Request& request) const {
  if (request.task_tag.value() == kNoTag) return "a command has the reserved task tag";
  const uint32_t bytes = request.data_bytes.value();
  if (bytes == 0) return nullptr;
  if (!request.has(flag::kWrite)) return "a command that does not write carries data";
  if (!parameters_.immediate_data) return "a command carries data despite ImmediateData=No";
  if (bytes > request.argument.value()) return "a command carries more data than it announces";
  if (bytes > parameters_.first_burst_bytes) return "a command's data exceeds FirstBurstLength";
  return nullptr;
}

void Tasks::begin(const Request& request, Command& command) {
  const uint32_t expected_bytes = request.argument.value();
  const bool writes = request.has(flag::kWrite);
  command.tag = request.task_tag.value();
  command.lun = request.lun.value();
  command.cdb = request.tail;
  command.attribute = attribute_of(request);
  command.out_bytes = writes ? expected_bytes : 0;
  command.in_bytes = !writes && request.has(flag::kRead) ? expected_bytes : 0;
  command.received_bytes = 0;
  command.tasks_ = this;
  command.immediate_ = request.immediate();
  command.arrived_ = false;

  const bool more_follows = writes && !request.has(flag::kFinal) && !parameters_.initial_r2t;
  command.unasked_bytes = more_follows ? std::min(expected_bytes, parameters_.first_burst_bytes)
                                       : request.data_bytes.value();
  // Without a buffer, the command ends as TASK SET FULL.
  if (command.unasked_bytes > 0) std::ignore = session_.stage(command, command.unasked_bytes);
  arriving_.push_back(command);
}

void Tasks::arrived(Command& command) {
  command.arrived_ = true;
  submit_arrived();
}

void Tasks::submit_arrived() {
  while (!arriving_.empty() && arriving_.front().arrived_) {
    Command& command = arriving_.front();
    arriving_.pop_front();
    session_.submit(command);
  }
}

void Tasks::respond(Command& command) {
  window_.release(command.immediate_);
  if (command.silent()) return release(command);

  Reply status = Reply::make(Opcode::kStatus, static_cast<uint32_t>(command.tag));
  status.status = static_cast<uint8_t>(command.status);
  set_residual(command, status);
  window_.stamp_and_advance(status);

  const Bytes sense = command.sense.bytes();
  if (sense.empty()) return mover_.deliver(command, status, {});
  std::array<uint8_t, 2 + scsi::SenseData::kBytesMax> segment{};
  store_be<2>(segment, 0, sense.size());
  std::ranges::copy(sense, segment.begin() + 2);
  mover_.deliver(command, status, Bytes(segment).first(2 + sense.size()));
}

void Tasks::release(Command& command) {
  session_.finish(command);
  mover_.recycle(command);
}

void Tasks::drop(Command& command) {
  command.ListHook<Arriving>::unlink();
  if (command.unasked_bytes > 0) session_.unstage(command);
  window_.release(command.immediate_);
  mover_.recycle(command);
}

void Tasks::drop_arriving() {
  while (!arriving_.empty()) drop(arriving_.front());
}

// Says whether the function concerns any command that is still arriving.
bool Tasks::manage_arriving(Function function, uint64_t lun, uint32_t tag) {
  bool found = false;
  for (auto at = arriving_.begin(); at != arriving_.end();) {
    Command& command = *at++;
    if (!concerns(function, lun, tag, command)) continue;
    found = true;
    if (!is_query(function)) drop(command);
  }
  submit_arrived();
  return found;
}

Async<ManageResponse> Tasks::manage(Request request) {
  const auto code = static_cast<ManageFunction>(request.function());
  const std::optional<Function> function = scsi_function(code);
  if (code == ManageFunction::kReassign) co_return ManageResponse::kCannotReassign;
  if (!function) co_return ManageResponse::kNotSupported;

  const uint64_t lun = request.lun.value();
  const uint32_t tag = request.argument.value();
  const bool found = manage_arriving(*function, lun, tag) ||
                     (*function == Function::kAbortTask &&
                      window_.skip_unsent(request.referenced_cmd_sn(), request.cmd_sn.value()));
  const scsi::FunctionResult result = co_await session_.manage(*function, lun, tag);

  if (result == scsi::FunctionResult::kNoSuchLun) co_return ManageResponse::kNoSuchLun;
  if (is_query(*function)) {
    const bool exists = found || result == scsi::FunctionResult::kSucceeded;
    co_return exists ? ManageResponse::kSucceeded : ManageResponse::kComplete;
  }
  const bool missing = !found && result == scsi::FunctionResult::kNoSuchTask;
  co_return missing ? ManageResponse::kNoSuchTask : ManageResponse::kComplete;
}

}  // namespace rdmatgt::iscsi
