// What every system's implementation of the thread headers must do.

#include "platform/thread.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "platform/background_thread.hpp"
#include "platform/thread_usage.hpp"
#include "platform/wait_on_address.hpp"

namespace backstall::platform {
namespace {

TEST(ThreadTest, ARunningThreadIsListedAndCannotBeJoinedYet) {
  std::atomic<ThreadId> id{0};
  std::atomic<std::uint32_t> may_end{0};
  BackgroundThread thread("sleeper", [&] {
    id = current_thread();
    wake_all(id);
    while (may_end == 0) sleep_on(may_end, 0, kSecond);
  });
  while (id == 0) sleep_on(id, 0, kSecond);
  EXPECT_NE(id, current_thread());
  EXPECT_EQ(std::ranges::count(list_threads(), id.load()), 1);
  EXPECT_EQ(name_of(id), "sleeper");
  EXPECT_TRUE(cpu_time_of(id));
  EXPECT_FALSE(thread.join_within(kMillisecond));
  may_end = 1;
  wake_all(may_end);
  thread.join();
  EXPECT_FALSE(thread);
}

TEST(ThreadTest, TheExitHookRunsForThreadsThatArmedIt) {
  const ThreadExitHook hook([](void* count) { ++*static_cast<int*>(count); });
  int count = 0;
  BackgroundThread("unarmed", [] {}).join();
  BackgroundThread("armed", [&] { hook.arm(&count); }).join();
  EXPECT_EQ(count, 1);
}

}  // namespace
}  // namespace backstall::platform
