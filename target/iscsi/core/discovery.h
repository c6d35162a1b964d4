#pragma once

#include <optional>
#include <string>

#include "target/access/exports.h"
#include "target/iscsi/core/login.h"

namespace rdmatgt::iscsi {

// Answers the text requests that come after a login, SendTargets above all (RFC 7143, appendix C).
class TextService {
 public:
  struct Answer {
    Reply reply;
    std::string text;
  };

  // `host` is the peer's entry in `exports`. A failure means that the request is to be rejected.
  Result<Answer> step(const Request& request, Bytes data, Peer& peer,
                      const access::Exports& exports, const access::Host& host,
                      size_t segment_bytes);

 private:
  void send_targets(std::string_view wanted, const Peer& peer, const access::Exports& exports,
                    const access::Host& host);

  TextExchange text_;
  std::optional<uint32_t> task_tag_;  // Of an exchange that goes on.
};

}  // namespace rdmatgt::iscsi
