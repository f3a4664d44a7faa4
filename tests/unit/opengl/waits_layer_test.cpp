// The fix `waits` for OpenGL. All times are on the fake driver's clock.

#include "backends/opengl/fixes/waits_layer.hpp"

#include <utility>

#include "unit/opengl/fake_gl.hpp"

namespace backstall::opengl::test {
namespace {

class Waits : public GlTest {
 protected:
  static constexpr Nanos kWork = 10 * kMillisecond;

  void start_fix(bool forced = false) {
    driver_.work_time = kWork;
    stack_.push<fixes::WaitsLayer>(forced, FakeDriver::clock());
    start();
  }
  void dispatch() { call(Function::glDispatchCompute, 64, 1, 1); }
  Word fence_after_work() {
    dispatch();
    return call(Function::glFenceSync, GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  }
  // These return how long Backstall slept.
  Nanos work_and_finish(int rounds = 1) {
    for (int round = 0; round < rounds; ++round) {
      dispatch();
      call(Function::glFinish);
    }
    return std::exchange(driver_.slept, 0);
  }
  Nanos write_and_read(Name written, Name read) {
    call(Function::glBindBufferBase, GL_SHADER_STORAGE_BUFFER, 0, written);
    dispatch();
    GLuint value = 0;
    call(Function::glGetNamedBufferSubData, read, 0, sizeof value, &value);
    return std::exchange(driver_.slept, 0);
  }
};

TEST_F(Waits, FinishSleepsOnceTheDriverWasSeenToSpin) {
  start_fix();
  EXPECT_EQ(work_and_finish(), 0);
  const Nanos start = driver_.now;
  const Nanos cpu_before = driver_.cpu;
  work_and_finish(20);
  EXPECT_GE(driver_.now, driver_.work_ends);
  EXPECT_LT(driver_.now - start, 20 * kWork * 101 / 100);
  EXPECT_LT(driver_.cpu - cpu_before, 20 * kWork / 20);
  EXPECT_TRUE(driver_.fences.empty());
  EXPECT_EQ(driver_.errors, 0);
}

TEST_F(Waits, OnlyWaitsLongerThanACoarseTickSleep) {
  driver_.tick = kSecond / 64;
  start_fix();
  EXPECT_EQ(work_and_finish(40), 0);
  driver_.work_time = 10 * kWork;
  work_and_finish(20);
  const Nanos start = driver_.now;
  EXPECT_GT(work_and_finish(10), 60 * kWork);
  EXPECT_LT(driver_.now - start, 101 * kWork);
}

TEST_F(Waits, ADriverThatSleepsIsLeftAlone) {
  driver_.spins = false;
  start_fix();
  EXPECT_EQ(work_and_finish(20), 0);
}

TEST_F(Waits, ItFollowsADriverThatStartsAndStopsSpinning) {
  driver_.spins = false;
  start_fix();
  work_and_finish(20);
  driver_.spins = true;
  work_and_finish(10);
  EXPECT_GT(work_and_finish(), kWork * 9 / 10);
  driver_.spins = false;
  work_and_finish(200);
  EXPECT_EQ(work_and_finish(20), 0);
}

TEST_F(Waits, ItStopsSleepingIfThatSlowsTheProgram) {
  start_fix();
  driver_.on_sleep = [this] { driver_.now += kWork / 4; };
  work_and_finish(200);
  EXPECT_LT(work_and_finish(100), 5 * kWork);
}

TEST_F(Waits, ASoftwareRendererIsLeftAlone) {
  driver_.renderer = "llvmpipe (LLVM 15)";
  start_fix();
  EXPECT_EQ(work_and_finish(3), 0);
}

TEST_F(Waits, ForcedItSleepsAtOnceEvenOnASoftwareRenderer) {
  driver_.renderer = "llvmpipe (LLVM 15)";
  start_fix(/*forced=*/true);
  EXPECT_GT(work_and_finish(), kWork * 9 / 10);
}

TEST_F(Waits, AContextWithoutFencesIsLeftAlone) {
  driver_.version = "2.1";
  start_fix(/*forced=*/true);
  EXPECT_EQ(work_and_finish(), 0);
}

TEST_F(Waits, ShortWaitsGoToTheDriver) {
  start_fix(/*forced=*/true);
  driver_.work_time = 200 * kMicrosecond;
  work_and_finish(8);
  const int fences_before = driver_.fences_made;
  EXPECT_GT(fences_before, 0);
  work_and_finish(8);
  EXPECT_EQ(driver_.fences_made, fences_before);
}

TEST_F(Waits, ItMakesNoCallsInADisplayListOrInAnUnseenContext) {
  start_fix(/*forced=*/true);
  call(Function::glNewList, 1, GL_COMPILE_AND_EXECUTE);
  EXPECT_EQ(work_and_finish(), 0);
  call(Function::glEndList);
  EXPECT_GT(work_and_finish(), 0);
  driver_.current = 99;
  EXPECT_EQ(work_and_finish(), 0);
}

TEST_F(Waits, AFenceWaitGivesTheDriversAnswers) {
  start_fix(/*forced=*/true);
  const Word fence = fence_after_work();
  EXPECT_EQ(call(Function::glClientWaitSync, fence, 0, GL_TIMEOUT_IGNORED), GL_CONDITION_SATISFIED);
  EXPECT_GT(driver_.slept, kWork * 9 / 10);
  EXPECT_EQ(call(Function::glClientWaitSync, fence, 0, kSecond), GL_ALREADY_SIGNALED);
  EXPECT_EQ(call(Function::glClientWaitSync, fence + 1, 0, kSecond), GL_WAIT_FAILED);
  EXPECT_EQ(driver_.errors, 1);
}

TEST_F(Waits, AFenceWaitEndsAtItsTimeout) {
  start_fix(/*forced=*/true);
  const Word fence = fence_after_work();
  const Nanos deadline = driver_.now + kWork / 2;
  EXPECT_EQ(call(Function::glClientWaitSync, fence, 0, kWork / 2), GL_TIMEOUT_EXPIRED);
  EXPECT_GT(driver_.slept, 0);
  EXPECT_GE(driver_.now, deadline);
  EXPECT_LT(driver_.now, deadline + 10 * kMicrosecond);
}

TEST_F(Waits, AFenceThatIsDeletedDuringTheWaitLivesUntilItsEnd) {
  Layer& layer = stack_.push<fixes::WaitsLayer>(/*forced=*/true, FakeDriver::clock());
  Context& context = start();
  driver_.work_time = kWork;
  const Word fence = fence_after_work();
  bool deleted = false;
  driver_.on_sleep = [&] {
    if (!std::exchange(deleted, true)) layer.handle(&context, make_call(Function::glDeleteSync, fence));
  };
  EXPECT_EQ(call(Function::glClientWaitSync, fence, 0, kSecond), GL_CONDITION_SATISFIED);
  EXPECT_TRUE(driver_.fences.empty());
  EXPECT_EQ(driver_.errors, 0);
}

TEST_F(Waits, AQueryGivesItsResultOrOneError) {
  start_fix(/*forced=*/true);
  dispatch();
  GLuint result = 0;
  call(Function::glGetQueryObjectuiv, FakeDriver::kQuery + 1, GL_QUERY_RESULT, &result);
  EXPECT_EQ(result, 0U);
  call(Function::glGetQueryObjectuiv, FakeDriver::kQuery, GL_QUERY_RESULT, &result);
  EXPECT_EQ(result, 42U);
  EXPECT_GT(driver_.slept, kWork * 9 / 10);
  EXPECT_EQ(driver_.errors, 1);
}

TEST_F(Waits, AReadBackSleepsOnlyForTheWorkThatItNeeds) {
  start_fix();
  // Two reads show that this function waits, and the third that the driver spins.
  for (int round = 0; round < 3; ++round) EXPECT_EQ(write_and_read(1, 1), 0);
  EXPECT_GT(write_and_read(1, 1), kWork * 9 / 10);
  driver_.reads_wait = false;
  EXPECT_EQ(write_and_read(2, 1), 0);
  EXPECT_LT(driver_.now, driver_.work_ends);
  EXPECT_TRUE(driver_.fences.empty());
}

TEST_F(Waits, AReadBackThatOnceDidNotWaitIsNeverSleptIn) {
  start_fix(/*forced=*/true);
  driver_.reads_wait = false;
  write_and_read(1, 1);
  driver_.reads_wait = true;
  for (int round = 0; round < 4; ++round) EXPECT_EQ(write_and_read(1, 1), 0);
}

}  // namespace
}  // namespace backstall::opengl::test
