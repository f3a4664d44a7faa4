// Tests the object table's counts, ids and attached state.

#include "runtime/objects/object_table.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace backstall::runtime {
namespace {

class ObjectTableTest : public testing::Test {
 protected:
  ReleaseResult release(ObjectKind kind = ObjectKind::kMemory) { return table.lock().release(handle, kind); }

  ObjectTable table;
  const void* handle = this;
};

TEST_F(ObjectTableTest, ReportsTheIdAtTheLastReleaseAndThenForgetsTheObject) {
  table.lock().set_id(handle, ObjectKind::kMemory, 7);
  table.lock().retain(handle, ObjectKind::kMemory);
  const ReleaseResult first = release();
  EXPECT_FALSE(first.is_last);
  EXPECT_EQ(first.released_id, 0U);
  const ReleaseResult second = release();
  EXPECT_TRUE(second.is_last);
  EXPECT_EQ(second.released_id, 7U);
  EXPECT_EQ(table.lock().size(), 0U);
}

TEST_F(ObjectTableTest, DoesNotCountAnUnknownHandleOrOneOfAnotherKind) {
  table.lock().retain(handle, ObjectKind::kMemory);
  EXPECT_TRUE(release().is_last);
  table.lock().set_id(handle, ObjectKind::kMemory, 7);
  table.lock().retain(handle, ObjectKind::kQueue);
  EXPECT_EQ(release(ObjectKind::kQueue).released_id, 0U);
  EXPECT_EQ(release().released_id, 7U);
}

TEST_F(ObjectTableTest, KeepsOneStateOfEachTypeUntilItIsDetached) {
  const auto objects = table.lock();
  objects.attach(handle, ObjectKind::kMemory, 1);
  objects.attach(handle, ObjectKind::kMemory, std::string("text"));
  EXPECT_TRUE(objects.release(handle, ObjectKind::kMemory).is_last);
  EXPECT_EQ(objects.find<float>(handle), nullptr);
  EXPECT_EQ(objects.detach<int>(handle), 1);
  EXPECT_FALSE(objects.detach<int>(handle));
  EXPECT_EQ(objects.detach<std::string>(handle), "text");
  EXPECT_EQ(objects.size(), 0U);
}

TEST_F(ObjectTableTest, DestroysStateThatEndsWithTheProgramsLastRelease) {
  const auto state = std::make_shared<int>();
  table.lock().attach(handle, ObjectKind::kMemory, state, StateLifetime::kUntilProgramsLastRelease);
  table.lock().retain(handle, ObjectKind::kMemory);
  release();
  EXPECT_EQ(state.use_count(), 2);
  release();
  EXPECT_EQ(state.use_count(), 1);
}

TEST_F(ObjectTableTest, GivesANewObjectNeitherTheCountNorTheStateOfOneThatWasReleasedUnseen) {
  table.lock().attach(handle, ObjectKind::kMemory, 1);
  table.lock().retain(handle, ObjectKind::kMemory);
  EXPECT_EQ(table.lock().attach(handle, ObjectKind::kMemory, 2), 1);
  EXPECT_TRUE(release().is_last);
  EXPECT_EQ(table.lock().detach<int>(handle), 2);
}

TEST_F(ObjectTableTest, TellsWhichKindsItHasSeen) {
  EXPECT_FALSE(table.has_entered(ObjectKind::kEvent));
  table.lock().set_id(handle, ObjectKind::kEvent, 1);
  EXPECT_TRUE(table.has_entered(ObjectKind::kEvent));
  EXPECT_FALSE(table.has_attached(ObjectKind::kEvent));
  table.lock().attach(handle, ObjectKind::kEvent, 1);
  EXPECT_TRUE(table.has_attached(ObjectKind::kEvent));
  EXPECT_FALSE(table.has_entered(ObjectKind::kQueue));
}

TEST_F(ObjectTableTest, GivesTheLastReleaseToExactlyOneThread) {
  constexpr int kThreads = 4;
  table.lock().attach(handle, ObjectKind::kMemory, 1);
  for (int i = 1; i < kThreads; ++i) table.lock().retain(handle, ObjectKind::kMemory);
  std::atomic<int> last_releases{0};
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads)
    thread = std::thread([&] { last_releases += release().is_last ? 1 : 0; });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(last_releases, 1);
}

TEST_F(ObjectTableTest, CountsReferencesThatWereTakenWithoutTheLock) {
  const void* other = &table + 1;
  for (const void* object : {handle, other}) table.lock().attach(object, ObjectKind::kMemory, 1);
  for (const void* object : {handle, other, handle}) table.retain(object, ObjectKind::kMemory);
  EXPECT_FALSE(release().is_last);
  EXPECT_FALSE(release().is_last);
  EXPECT_FALSE(table.release_unless_last(handle, ObjectKind::kMemory));
  EXPECT_TRUE(table.release_unless_last(other, ObjectKind::kMemory));
  EXPECT_FALSE(table.release_unless_last(other, ObjectKind::kMemory));
}

TEST_F(ObjectTableTest, DoesNotGiveANewObjectTheReferenceOfAnOldOne) {
  table.lock().attach(handle, ObjectKind::kMemory, 1);
  table.retain(handle, ObjectKind::kMemory);
  table.lock().attach(handle, ObjectKind::kMemory, 2);
  EXPECT_TRUE(release().is_last);
}

TEST_F(ObjectTableTest, NeverTakesACopysReleaseForTheLastWhileThreadsRace) {
  table.lock().attach(handle, ObjectKind::kMemory, 1);
  std::atomic<int> last_releases{0};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 50'000; ++i) {
        table.retain(handle, ObjectKind::kMemory);
        if (!table.release_unless_last(handle, ObjectKind::kMemory) && release().is_last) ++last_releases;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(last_releases, 0);
  EXPECT_TRUE(release().is_last);
}

TEST_F(ObjectTableTest, IsEmptyAndUnlockedInAForkedChild) {
  const auto parents_lock = table.lock();
  parents_lock.set_id(handle, ObjectKind::kMemory, 7);
  const auto child = [this] {
    forget_parent_state();
    std::_Exit(static_cast<int>(table.lock().size()));
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace backstall::runtime
