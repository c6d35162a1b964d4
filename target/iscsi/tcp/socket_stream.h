#pragma once

#include <memory>

#include "base/event_loop.h"
#include "base/unique_fd.h"
#include "target/iscsi/tcp/stream.h"

namespace rdmatgt::iscsi::tcp {

// Call it on the loop's thread, with a socket from a Listener. It never returns null.
std::unique_ptr<Stream> make_socket_stream(EventLoop& loop, UniqueFd socket);

}  // namespace rdmatgt::iscsi::tcp
