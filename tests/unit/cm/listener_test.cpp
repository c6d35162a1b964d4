#include "cm/listener.h"

#include <gtest/gtest.h>

namespace rdmatgt::cm {
namespace {

TEST(ReplyParameters, ValuesThatARepCannotCarryAreRefusedByName) {
  EXPECT_TRUE(validate({}));
  EXPECT_TRUE(validate({false, 254, 0, 0, false}));
  EXPECT_EQ(validate({.rnr_retry_count = 8}).error().message,
            "rnr_retry_count is 8, but must be 0 to 7");
  EXPECT_FALSE(validate({.initiator_depth = 0}));
  EXPECT_FALSE(validate({.initiator_depth = 255}));
  EXPECT_FALSE(validate({.responder_resources = 255}));
}

TEST(Listener, OneThatCannotListenSaysWhy) {
  const auto loop = EventLoop::create({.use_io_uring = false}).value();
  const Listener listener(*loop, {{*IpAddress::parse("203.0.113.77"), 5555}}, nullptr, nullptr);
  EXPECT_FALSE(listener.state().listening);
  EXPECT_NE(listener.state().problem, "");
}

}  // namespace
}  // namespace rdmatgt::cm
