#pragma once

#include <vector>

#include "api/framing.h"
#include "target/monitor/doctor.h"

namespace rdmatgt::control {

// The result of the method "doctor". There is at least one finding, and the worst is first.
api::Json findings_json(const std::vector<monitor::Finding>& findings);

}  // namespace rdmatgt::control
