// Applies a log of Linux's dm-log-writes to an image, which then is as after a power cut there.
//
//   replay_writes LOG MARK IMAGE

#include <fstream>
#include <iostream>
#include <string>

namespace {

constexpr uint64_t kMagic = 0x6a736677736872;
constexpr uint64_t kDiscard = 4;
constexpr uint64_t kMark = 8;

// Each of these fills a sector of the log, and is little-endian.
struct Header {
  uint64_t magic;
  uint64_t version;
  uint64_t entries;
  uint32_t sector_bytes;
};

struct Entry {
  uint64_t sector;
  uint64_t sectors;  // Their data follows.
  uint64_t flags;
  uint64_t name_bytes;  // A mark's name is in the rest of the entry's sector.
};

std::string read_bytes(std::istream& log, uint64_t count) {
  std::string bytes(count, '\0');
  log.read(bytes.data(), static_cast<std::streamsize>(count));
  return bytes;
}

bool replay(std::istream& log, const std::string& mark, std::ostream& image) {
  Header header{};
  log.read(reinterpret_cast<char*>(&header), sizeof header);
  if (header.magic != kMagic || header.version != 1) return false;
  log.seekg(header.sector_bytes);
  for (uint64_t i = 0; i < header.entries && log; ++i) {
    Entry entry{};
    log.read(reinterpret_cast<char*>(&entry), sizeof entry);
    const std::string rest = read_bytes(log, header.sector_bytes - sizeof entry);
    if ((entry.flags & kMark) != 0 && rest.substr(0, entry.name_bytes) == mark) return true;
    const uint64_t bytes = entry.sectors * header.sector_bytes;
    image.seekp(static_cast<std::streamoff>(entry.sector * header.sector_bytes));
    image << ((entry.flags & kDiscard) != 0 ? std::string(bytes, '\0') : read_bytes(log, bytes));
  }
  return false;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end a test program.
int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: replay_writes LOG MARK IMAGE\n";
    return 2;
  }
  std::ifstream log(argv[1]);
  std::fstream image(argv[3]);
  if (replay(log, argv[2], image) && image.flush()) return 0;
  std::cerr << "cannot replay " << argv[1] << " up to the mark " << argv[2] << '\n';
  return 1;
}
