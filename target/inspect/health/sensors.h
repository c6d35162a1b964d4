#pragma once

#include "target/inspect/health/adapter.h"
#include "target/inspect/health/topology.h"

namespace rdmatgt::inspect {

// From hfi1's tempsense, hwmon and cxgb4's thermal zone. Fails with the reason if there is none.
Result<std::vector<Sensor>> read_sensors(Files& files, const Topology& adapter);

}  // namespace rdmatgt::inspect
