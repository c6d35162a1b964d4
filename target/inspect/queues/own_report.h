#pragma once

#include "api/framing.h"
#include "cm/dump.h"

// The "daemon" part of each object in a report.
namespace rdmatgt::inspect {

api::Json report_own(const cm::QpDump& qp, unsigned thread);
api::Json report_own(const cm::CqDump& cq, unsigned thread);
api::Json report_own(const cm::SrqDump& srq, unsigned thread);

}  // namespace rdmatgt::inspect
