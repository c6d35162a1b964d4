#pragma once

#include "target/service/place.h"
#include "target/service/waiting.h"

// The blocking steps of looking after a volume's store.
namespace rdmatgt::service {

class Examination : public Errand {
 public:
  Examination(Place place, OpenStore open) : place_(std::move(place)), open_(std::move(open)) {}

  const Place& place() const { return place_; }
  const Sight& sight() const { return sight_; }

 protected:
  void run() override;
  const OpenStore& open() const { return open_; }

 private:
  const Place place_;
  OpenStore open_;
  Sight sight_;
};

// While it is the volume's examination, nothing else judges the size.
class Resizing final : public Examination {
 public:
  using Examination::Examination;

  std::optional<uint64_t> size_bytes;  // Left out: only examine.
  bool may_shrink = false;
  Result<> outcome;

 private:
  void run() override;
};

class Opening final : public Errand {
 public:
  Opening(OpenStore wanted, GatewaySeat seat)
      : outcome_(std::move(wanted)), seat_(std::move(seat)) {}

  const Result<OpenStore>& outcome() const { return outcome_; }

 private:
  void run() override { outcome_ = open_store(*outcome_, seat_); }

  Result<OpenStore> outcome_;
  const GatewaySeat seat_;
};

}  // namespace rdmatgt::service
