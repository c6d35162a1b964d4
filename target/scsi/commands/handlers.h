#pragma once

#include "target/scsi/command.h"

// The rows of the command table. Each runs after Command::admit() has passed.
namespace rdmatgt::scsi {

// inquiry.cpp
Outcome inquiry(Command& command);

// general.cpp
Outcome test_unit_ready(Command& command);
Outcome request_sense(Command& command);
Outcome send_diagnostic(Command& command);
Outcome prevent_allow_medium_removal(Command& command);
Async<Outcome> start_stop_unit(Command& command);
Outcome read_capacity10(Command& command);
Outcome read_capacity16(Command& command);
Outcome read_defect_data(Command& command);

// reports.cpp
Outcome report_luns(Command& command);
Outcome report_target_port_groups(Command& command);
Outcome report_supported_operation_codes(Command& command);
Outcome report_supported_task_management(Command& command);

// modes.cpp
Outcome mode_sense(Command& command);
Async<Outcome> mode_select(Command& command);

// read_write.cpp
Async<Outcome> read_blocks(Command& command);
Async<Outcome> write_blocks(Command& command);
Async<Outcome> synchronize_cache(Command& command);
Async<Outcome> prefetch(Command& command);
Async<Outcome> verify(Command& command);
Async<Outcome> write_and_verify(Command& command);
Async<Outcome> or_write(Command& command);
Async<Outcome> compare_and_write(Command& command);
uint32_t compare_and_write_blocks_max(const Command& command);

// provisioning.cpp
Async<Outcome> write_same(Command& command);
Async<Outcome> unmap(Command& command);
Async<Outcome> get_lba_status(Command& command);

// reserve.cpp
Async<Outcome> reserve_unit(Command& command);
Async<Outcome> release_unit(Command& command);
Outcome persistent_reserve_in(Command& command);
Async<Outcome> persistent_reserve_out(Command& command);

// copy.cpp
Async<Outcome> extended_copy(Command& command);
Outcome receive_copy_status(Command& command);
Outcome receive_copy_parameters(Command& command);

}  // namespace rdmatgt::scsi
