#pragma once

#include <string>

#include "base/result.h"

// Each adds, to an error that is EACCES, the command that would let the daemon's user in. They
// look at files and at the list of users, so they block.
namespace rdmatgt::service {

Error advise_on_opening(Error error, const std::string& path);
Error advise_on_creating(Error error, const std::string& path);

}  // namespace rdmatgt::service
