// For LD_PRELOAD: makes a gateway stall with a write in its hands.
//
//   STALL_PROCESS_AT=FILE  Once FILE exists, the next write removes it and stops the process.
//   STALL_THREAD_AT=FILE   While FILE exists, writes hold their thread. The first makes FILE.held.
//   NO_BLOCKLIST=1         Nothing is put on the blocklist.

#include <dlfcn.h>
#include <rbd/librbd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

// The module's libraries are not in the global scope, where RTLD_NEXT would look.
template <class Function>
Function* original(const char* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(::dlopen(library, RTLD_NOW), name));
}

}  // namespace

extern "C" int rbd_aio_write(rbd_image_t image, uint64_t off, size_t len, const char* buf,
                             rbd_completion_t c) {
  const char* file = std::getenv("STALL_PROCESS_AT");
  if (file != nullptr && ::unlink(file) == 0) ::raise(SIGSTOP);
  file = std::getenv("STALL_THREAD_AT");
  while (file != nullptr && ::access(file, F_OK) == 0) {
    const std::ofstream held(std::string(file) + ".held");
    ::usleep(50'000);
  }
  return original<decltype(rbd_aio_write)>("librbd.so.1", __func__)(image, off, len, buf, c);
}

extern "C" int rados_blocklist_add(rados_t cluster, char* client_address, uint32_t expire_seconds) {
  if (std::getenv("NO_BLOCKLIST") != nullptr) return 0;
  return original<decltype(rados_blocklist_add)>("librados.so.2", __func__)(cluster, client_address,
                                                                            expire_seconds);
}
