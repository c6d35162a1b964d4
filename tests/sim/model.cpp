#include "tests/sim/model.h"

#include <algorithm>

namespace rdmatgt::sim {
namespace {

using Kind = Request::Kind;

std::string describe(const Request& request) {
  return fmt::format("{} {} of port {}", request.name(), request.tag, request.port);
}

std::string describe(Stamp stamp) {
  if (stamp == kPoison) return "the contents of a free buffer";
  return stamp == 0 ? "zeros" : fmt::format("data of request {}", stamp >> 16);
}

}  // namespace

Model::Model(World& world, Server::Backings backings) : world_(world) {
  for (size_t i = 0; i < kVolumes; ++i) {
    volumes_[i].disk = static_cast<Disk*>(backings[i].store.get());
    volumes_[i].write_cache = backings[i].write_cache;
    volumes_[i].disk->on_landing = [this, i](uint32_t lba, Stamp stamp, Tick begun) {
      on_landing(i, lba, stamp, begun);
    };
  }
}

void Model::on_sent(const std::shared_ptr<Request>& request) {
  request->sent = world_.tick();
  world_.trace("sent {} to LUN {}: volume {}, sectors {}+{}, victim {}", describe(*request),
               request->lun, request->volume, request->lba, request->blocks, request->victim);
  unsealed_.emplace(request->tag, request);
  if (request->kind == Kind::kFlush) request->answered = volumes_[request->volume].answered;
  if (request->kind == Kind::kRegister) {
    fences_[request->port].holds = false;
    forgetful_ |= !request->fua;
  }
}

void Model::seal(uint32_t tag) {
  const auto found = unsealed_.find(tag);
  if (found == unsealed_.end()) return;
  const Request& request = *found->second;
  if (request.kind == Kind::kRegister) fences_[request.port].last_registering = world_.tick();
  unsealed_.erase(found);
}

void Model::on_login(size_t port, size_t host, Tick begun) {
  world_.count("login");
  if (!had_access(host, 0, begun) && !had_access(host, 1, begun)) {
    violation(fmt::format("host {} has no access, but could log in", host));
  }
  for (auto at = unsealed_.begin(); at != unsealed_.end();) {
    const Request& request = *(at++)->second;
    if (request.port == port) seal(request.tag);
  }
}

void Model::begin_reconfiguring(const AccessTable& next) { next_access_ = next; }

void Model::end_reconfiguring() {
  for (size_t host = 0; host < access_.size(); ++host) {
    for (size_t i = 0; i < kVolumes; ++i) {
      if (access_[host][i] != Access::kNone) access_lost_[host][i] = world_.tick();
    }
  }
  access_ = next_access_;
}

bool Model::had_access(size_t host, size_t volume, Tick since) const {
  return std::max(access_[host][volume], next_access_[host][volume]) != Access::kNone ||
         access_lost_[host][volume] > since;
}

void Model::on_crash(bool power_cut) {
  unsealed_.clear();
  if (power_cut && forgetful_) {
    reserved_ = 0;
    fences_ = {};
  }
}

bool Model::has_held(size_t volume, uint32_t lba, Stamp stamp, Tick since) const {
  const auto& versions = disk(volume).sector(lba).versions;
  size_t at = versions.size() - 1;
  while (versions[at].stamp != stamp && versions[at].time >= since) --at;
  return versions[at].stamp == stamp;
}

bool Model::could_write(const Request& request, uint32_t lba, Stamp stamp) const {
  if (request.kind != Kind::kCopy) return stamp == request.stamp_for(lba);
  return had_access(request.host, request.source_volume, request.sent) &&
         has_held(request.source_volume, request.source_lba + lba - request.lba, stamp,
                  request.sent);
}

// Whatever reaches a disk must come from a request that is still entitled to write there.
void Model::on_landing(size_t volume, uint32_t lba, Stamp stamp, Tick begun) const {
  const char* objection = "no request that is under way explains it";
  for (const auto& [tag, request] : unsealed_) {
    if (!request->changes_data() || request->volume != volume || !request->covers(lba) ||
        !could_write(*request, lba, stamp)) {
      continue;
    }
    const size_t host = request->host;
    if (std::max(access_[host][volume], next_access_[host][volume]) != Access::kWrite) {
      objection = "its host may not write";
    } else if (volume == 0 && fences_[request->port].holds) {
      objection = "its port is fenced";
    } else if (begun < volumes_[volume].reset) {
      objection = "it began before a reset that has been answered";
    } else if (request->kind == Kind::kCompareAndWrite &&
               disk(volume).sector(lba).versions.back().stamp != request->expected) {
      objection = "COMPARE AND WRITE expected something else there";
    } else {
      return;
    }
  }
  violation(fmt::format("{} landed on sector {} of volume {}, but {}", describe(stamp), lba, volume,
                        objection));
}

void Model::on_answer(const Request& request, const Answer& answer) {
  constexpr uint8_t kIllegalRequest = 0x5;
  const scsi::Sense& sense = answer.sense;
  world_.trace("{}: {}, sense {:x}/{:02x}/{:02x}", describe(request),
               answer.good ? "good" : "failed", sense.key, sense.code, sense.qualifier);
  seal(request.tag);
  if (sense.key == kIllegalRequest && sense != scsi::sense::kLunNotSupported) {
    violation(describe(request) + " was called illegal");
  }
  if (!answer.good) return;
  world_.count(request.name());
  if (request.changes_data()) return check_change(request);
  switch (request.kind) {
    case Kind::kRead: return check_read(request, answer.data);
    case Kind::kFlush:
      for (uint32_t lba = 0; lba < kSectors; ++lba) {
        check_durable(request, lba, request.answered[lba]);
      }
      return;
    case Kind::kInquiry:
      if (answer.data.empty() || std::ranges::count(answer.data, kPoisonByte) > 0) {
        violation(describe(request) + " brought nothing, or the contents of a free buffer");
      }
      return;
    case Kind::kReserve:
      if (reserved_ == 0) reserved_ = world_.tick();
      return;
    case Kind::kPreempt: return raise_fence(request);
    case Kind::kLunReset:
      volumes_[request.volume].reset = std::max(volumes_[request.volume].reset, request.sent);
      return;
    default: return;
  }
}

void Model::check_change(const Request& request) {
  Volume& volume = volumes_[request.volume];
  for (uint32_t lba = request.lba; request.covers(lba); ++lba) {
    const auto& versions = volume.disk->sector(lba).versions;
    const auto own = std::ranges::find_if(versions, [&](const Disk::Version& each) {
      return each.time > request.sent && could_write(request, lba, each.stamp);
    });
    if (own == versions.end()) {
      violation(fmt::format("{} succeeded, but never wrote sector {}", describe(request), lba));
    }
    const size_t version = own - versions.begin();
    volume.answered[lba] = std::max(volume.answered[lba], version);
    if (request.fua || !volume.write_cache) check_durable(request, lba, version);
  }
}

void Model::check_durable(const Request& request, uint32_t lba, size_t version) const {
  const Disk::Sector& sector = disk(request.volume).sector(lba);
  if (sector.durable >= version) return;
  violation(fmt::format("{} succeeded, but a power cut would lose {} on sector {}",
                        describe(request), describe(sector.versions[version].stamp), lba));
}

void Model::check_read(const Request& request, Bytes data) const {
  if (data.size() != request.in_bytes) violation(describe(request) + " succeeded, but is short");
  if (!had_access(request.host, request.volume, request.sent)) {
    violation(describe(request) + " succeeded, but its host has no access");
  }
  for (uint32_t lba = request.lba; request.covers(lba); ++lba) {
    const Stamp stamp = stamp_in(data, lba - request.lba);
    if (has_held(request.volume, lba, stamp, request.sent)) continue;
    violation(fmt::format("{} brought {}, which sector {} did not hold meanwhile",
                          describe(request), describe(stamp), lba));
  }
}

// The loser stays out, unless it may have registered again.
void Model::raise_fence(const Request& preempt) {
  Fence& fence = fences_[preempt.victim];
  const bool registering = std::ranges::any_of(unsealed_, [&](const auto& entry) {
    return entry.second->kind == Kind::kRegister && entry.second->port == preempt.victim;
  });
  if (reserved_ == 0 || reserved_ > preempt.sent) return;
  if (registering || fence.last_registering > preempt.sent) return;
  world_.count("fence");
  fence.holds = true;
}

}  // namespace rdmatgt::sim
