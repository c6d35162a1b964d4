#pragma once

#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace rdmatgt::control {

// A listening Unix socket that gets its name only when the daemon is ready, since scripts wait for
// that. Anyone may connect: the server decides by the peer's credentials.
class SocketFile {
 public:
  // Removes a socket that a dead daemon left. Refuses one that answers, and any other file.
  static Result<SocketFile> prepare(const std::string& path);
  SocketFile(SocketFile&&) = default;
  ~SocketFile();

  Result<> publish();
  int fd() const { return fd_.get(); }

 private:
  SocketFile(UniqueFd fd, std::string path, std::string current_path)
      : fd_(std::move(fd)), path_(std::move(path)), current_path_(std::move(current_path)) {}

  UniqueFd fd_;
  std::string path_;
  std::string current_path_;
};

}  // namespace rdmatgt::control
