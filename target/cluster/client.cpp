#include "target/cluster/client.h"

#include <dlfcn.h>

#include <filesystem>

namespace rdmatgt::cluster {

Result<std::unique_ptr<Client>> connect(const Address& address) {
  std::error_code ignored;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::string path = program.parent_path().parent_path() / "lib/rdmatgt/rbd.so";
  // It is never unloaded, since Ceph's threads outlive their calls.
  void* library = ::dlopen(path.c_str(), RTLD_NOW);
  const auto* module =
      library != nullptr ? static_cast<Module*>(::dlsym(library, "rdmatgt_rbd_module")) : nullptr;
  if (module == nullptr) {
    return fail("volumes on Ceph need the package rdmatgt-rbd ({})", ::dlerror());
  }
  if (std::string_view(module->version) != RDMATGT_VERSION) {
    return fail("{} is of version {}, and the daemon of {}; restart the daemon", path,
                module->version, RDMATGT_VERSION);
  }
  return module->connect(address);
}

Result<std::unique_ptr<Client>> open_image(const Address& address) {
  auto client = connect(address);
  const Result<> opened = client.and_then([](auto& made) { return made->open_image(); });
  if (!opened) return pass_on(opened);
  return client;
}

}  // namespace rdmatgt::cluster
