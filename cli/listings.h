#pragma once

#include "cli/value.h"

// Objects of the API that more than one command shows.
namespace rdmatgt::cli {

// A list of problems, or of the doctor's findings.
void show_problems(Value problems);
void show_event(Value event);
void show_connect_help(Value result);

}  // namespace rdmatgt::cli
