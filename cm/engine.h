#pragma once

#include <memory>

#include "base/buffer_pool.h"
#include "base/event_loop.h"
#include "cm/dump.h"
#include "cm/receive_budget.h"

namespace rdmatgt::cm {

struct Arrival;
class Resources;

// One I/O thread's RDMA resources. It opens nothing until a connection comes, so it can be made on
// a machine with no RDMA. Destroy it after its channels and requests, before the loop and the pool,
// and on its own thread unless the loop has stopped.
class Engine {
 public:
  struct Options {
    unsigned index = 0;  // Of the thread; it spreads CQs over a device's interrupt vectors.
    uint32_t send_queue_size = 256;
    Duration progress_deadline = std::chrono::seconds(30);
    std::shared_ptr<ReceiveBudget> receive_budget = std::make_shared<ReceiveBudget>(UINT64_MAX);
  };

  // Channels move data to and from the buffers of `buffers` only.
  Engine(EventLoop& loop, BufferPool& buffers, Options options);
  Engine(const Engine&) = delete;
  ~Engine();

  EventLoop& loop() const { return loop_; }  // Any thread may call it.
  // Copies counters and makes no system call, so it does not hold up I/O.
  Dump dump() const;
  const Counters& counters() const;

  // For the listener: takes over a REQ.
  std::unique_ptr<Request> adopt(Arrival arrival);

 private:
  EventLoop& loop_;
  std::unique_ptr<Resources> resources_;
};

}  // namespace rdmatgt::cm
