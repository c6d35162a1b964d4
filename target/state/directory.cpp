#include "target/state/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <boost/crc.hpp>
#include <filesystem>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "base/blocking_pool.h"
#include "base/files.h"
#include "base/unique_fd.h"

namespace rdmatgt::state {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "rdmatgt-state";
constexpr std::string_view kSuffix = ".state";
constexpr std::string_view kStopped = "stopped";  // In the lock file, in place of a process ID.
constexpr size_t kFileBytesMax = 256 * kMiB;

std::string first_line_of(const std::string& path) {
  const std::string text = read_file(path, 4 * kKiB).value_or("");
  return text.substr(0, text.find('\n'));
}

std::string header_for(std::string_view boot_id, std::string_view contents) {
  boost::crc_32_type checksum;
  checksum.process_bytes(boot_id.data(), boot_id.size());
  checksum.process_bytes(contents.data(), contents.size());
  return fmt::format("{} format {} boot {} crc32 {:08x}\n", kMagic, Directory::kFormat, boot_id,
                     checksum.checksum());
}

Result<Record::Loaded> load(const std::string& path, const std::string& boot_id) {
  const auto text = read_file(path, kFileBytesMax);
  if (!text) return pass_on(text);
  const std::string header = text->substr(0, text->find('\n') + 1);
  std::string magic;
  std::string label;
  std::string written_in;
  unsigned format = 0;
  std::istringstream(header) >> magic >> label >> format >> label >> written_in;
  if (magic != kMagic) return fail_damaged(path, "its first line is not a header");
  if (format > Directory::kFormat) {
    return fail("{} has format {}, but this rdmatgtd reads only format {}; run the newer version",
                path, format, Directory::kFormat);
  }
  std::string contents = text->substr(header.size());
  if (header != header_for(written_in, contents)) {
    return fail_damaged(path, "its checksum is wrong");
  }
  return Record::Loaded{std::move(contents), written_in == boot_id};
}

// A killed process keeps its locks for as long as one of its threads waits for a disk.
bool is_dying(const std::string& pid) {
  const std::string status = first_line_of("/proc/" + pid + "/stat");
  const size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status.compare(name_end, 3, ") Z") == 0;
}

Result<UniqueFd> lock(const std::string& directory, Duration wait) {
  const std::string path = directory + "/lock";
  UniqueFd fd(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!fd) return fail_errno(errno, "cannot open {}", path);
  const Instant start = Clock::now();
  while (::flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return fail_errno(errno, "cannot lock {}", path);
    const std::string holder = first_line_of(path);
    if (Clock::now() - start >= (is_dying(holder) ? 30 * wait : wait)) {
      return fail(
          "another rdmatgtd (process {}) uses the state directory {}; stop it, or give "
          "this one another state_dir",
          holder, directory);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return fd;
}

// A full disk is no reason to fail: an empty file only stands for an unclean stop.
void write_to_lock(const UniqueFd& lock, std::string_view text) {
  const std::string line = fmt::format("{}\n", text);
  std::ignore = ::ftruncate(lock.get(), 0);
  std::ignore = ::pwrite(lock.get(), line.data(), line.size(), 0);
}

Result<> create_directory(const std::string& path) {
  std::error_code problem;
  if (fs::create_directories(path, problem)) {
    fs::permissions(path, fs::perms::owner_all, problem);
    if (!problem) return sync_parent_directory(path);
  }
  if (problem) return fail_errno(problem.value(), "cannot create the state directory {}", path);
  return {};
}

}  // namespace

struct Directory::Shared {
  std::string path_of(const std::string& name) const {
    return fmt::format("{}/{}{}", path, name, kSuffix);
  }

  std::string path;
  std::string boot_id;
  UniqueFd lock;
  bool follows_unclean_stop = false;
  BlockingPool writer{1};  // One thread keeps the saves in order.
  std::mutex mutex;
  std::map<std::string, Record::Loaded> records;
};

class Directory::File final : public Record {
 public:
  File(std::shared_ptr<Shared> shared, std::string name, Loaded loaded)
      : shared_(std::move(shared)), name_(std::move(name)), loaded_(std::move(loaded)) {}

  const Loaded& loaded() const override { return loaded_; }

  Async<Result<>> save(Executor& here, std::string contents) override {
    Result<> saved;
    const std::function<void()> write = [&, shared = shared_, name = name_] {
      saved = replace_file(shared->path_of(name), header_for(shared->boot_id, contents) + contents);
      if (!saved) return;
      const std::lock_guard lock(shared->mutex);
      shared->records[name] = {std::move(contents), true};
    };
    co_await shared_->writer.run(here, write);
    co_return saved;
  }

 private:
  std::shared_ptr<Shared> shared_;
  std::string name_;
  Loaded loaded_;
};

Result<Directory> Directory::open(const std::string& path, const Options& options) {
  if (const auto created = create_directory(path); !created) return pass_on(created);
  auto locked = lock(path, options.lock_wait);
  if (!locked) return pass_on(locked);

  auto shared = std::make_shared<Shared>();
  shared->path = path;
  shared->lock = std::move(*locked);
  const bool stopped_cleanly = first_line_of(path + "/lock") == kStopped;
  write_to_lock(shared->lock, std::to_string(::getpid()));
  shared->boot_id = options.boot_id;
  if (shared->boot_id.empty()) shared->boot_id = first_line_of("/proc/sys/kernel/random/boot_id");
  if (shared->boot_id.empty()) shared->boot_id = "unknown";

  std::error_code problem;
  for (fs::directory_iterator at(path, problem), end; !problem && at != end;
       at.increment(problem)) {
    const fs::path& file = at->path();
    if (file.extension() == kSuffix) {
      auto loaded = load(file, shared->boot_id);
      if (!loaded) return pass_on(loaded);
      shared->records[file.stem()] = std::move(*loaded);
    } else if (file.stem().extension() == kSuffix &&
               file.extension().string().starts_with(".new-")) {
      ::unlink(file.c_str());  // From a save that was cut short.
    }
  }
  if (problem) return fail_errno(problem.value(), "cannot read the state directory {}", path);
  shared->follows_unclean_stop = !stopped_cleanly && !shared->records.empty();
  return Directory(std::move(shared));
}

std::shared_ptr<Record> Directory::record(const std::string& name) const {
  const std::lock_guard lock(shared_->mutex);
  const auto found = shared_->records.find(name);
  return std::make_shared<File>(shared_, name,
                                found == shared_->records.end() ? Record::Loaded{} : found->second);
}

std::string Directory::path_of(const std::string& name) const { return shared_->path_of(name); }

const std::string& Directory::path() const { return shared_->path; }

bool Directory::follows_unclean_stop() const { return shared_->follows_unclean_stop; }

void Directory::note_clean_stop() const { write_to_lock(shared_->lock, kStopped); }

tl::unexpected<Error> fail_damaged(const std::string& path, std::string_view cause) {
  return fail("{} is damaged: {}; restore it from a backup, or remove it to give up what it held",
              path, cause);
}

}  // namespace rdmatgt::state
