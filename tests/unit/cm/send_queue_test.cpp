#include "cm/send_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

namespace rdmatgt::cm {
namespace {

// Stands where the provider does, behind ibv_post_send().
class SendQueues : public ::testing::Test, public Completion {
 protected:
  SendQueues() {
    context.ops.post_send = [](ibv_qp* to, ibv_send_wr* request, ibv_send_wr**) {
      for (; request != nullptr; request = request->next) {
        static_cast<SendQueues*>(to->qp_context)->posted.push_back(*request);
      }
      return 0;
    };
  }
  void on_completion(bool ok) override { ++(ok ? succeeded : failed); }

  // Completes the oldest signalled request, if there is one.
  bool complete(SendQueue& queue) {
    const auto found = std::ranges::find_if(
        posted, [](const ibv_send_wr& each) { return (each.send_flags & IBV_SEND_SIGNALED) != 0; });
    if (found == posted.end()) return false;
    queue.retire_through(found->wr_id);
    posted.erase(posted.begin(), found + 1);
    return true;
  }

  ibv_context context{};
  ibv_qp qp{.context = &context, .qp_context = this};
  std::deque<ibv_send_wr> posted;
  Counters counters;
  unsigned succeeded = 0;
  unsigned failed = 0;
};

TEST_F(SendQueues, SignalsReadsAndTheLastOperationThatIsAwaited) {
  SendQueue queue(256);
  queue.push(IBV_WR_SEND, this, {});
  queue.push(IBV_WR_RDMA_READ, this, {});
  queue.push(IBV_WR_SEND, this, {});
  queue.push(IBV_WR_SEND, this, {});
  queue.push(IBV_WR_SEND, nullptr, {});
  queue.post(qp, counters);
  std::string signals;
  for (const ibv_send_wr& each : posted)
    signals += each.send_flags == IBV_SEND_SIGNALED ? 's' : '-';
  EXPECT_EQ(signals, "-s-s-");
  EXPECT_EQ(counters.doorbells, 1U);
}

TEST_F(SendQueues, NeverOverflowsAndNeverGetsStuckAtAnySize) {
  std::mt19937 random(2);
  for (const uint32_t size : {1, 2, 3, 8, 64, 256}) {
    SendQueue queue(size);
    posted.clear();
    unsigned awaited = succeeded;
    for (int round = 0; round < 200; ++round) {
      for (unsigned count = random() % 40; count > 0; --count) {
        const bool waits = random() % 16 == 0;
        awaited += waits ? 1 : 0;
        queue.push(random() % 2 == 0 ? IBV_WR_SEND : IBV_WR_RDMA_READ, waits ? this : nullptr, {});
      }
      queue.post(qp, counters);
      ASSERT_LE(posted.size(), size);
      if (random() % 2 == 0) complete(queue);
    }
    do {
      queue.post(qp, counters);
    } while (complete(queue));
    EXPECT_FALSE(queue.has_backlog() || queue.awaits_adapter()) << size;
    EXPECT_EQ(succeeded, awaited) << size;
  }
}

TEST_F(SendQueues, FailsWhatIsPostedAndWhatIsNot) {
  SendQueue queue(2);
  for (int i = 0; i < 5; ++i) queue.push(IBV_WR_SEND, this, {});
  queue.post(qp, counters);
  complete(queue);
  queue.fail_all();
  EXPECT_EQ(std::pair(succeeded, failed), std::pair(1U, 4U));
}

}  // namespace
}  // namespace rdmatgt::cm
