#pragma once

#include "api/framing.h"
#include "target/inspect/health/adapter.h"

namespace rdmatgt::inspect {

// As the API gives it.
api::Json report_adapter(const Adapter& adapter, bool with_history);

}  // namespace rdmatgt::inspect
