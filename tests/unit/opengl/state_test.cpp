// The tracking of contexts and bindings, and what is derived from it: a call's objects and its kind.

#include <algorithm>
#include <array>
#include <vector>

#include "backends/opengl/recording/host_transfers.hpp"
#include "backends/opengl/recording/timer_queries.hpp"
#include "backends/opengl/state/uses.hpp"
#include "unit/opengl/fake_gl.hpp"

namespace backstall::opengl::test {
namespace {

using Contexts = GlTest;

TEST_F(Contexts, EachHasItsOwnBindings) {
  const Context& first = start();
  call(Function::glUseProgram, 5);
  make_current(create_context());
  EXPECT_EQ(current_context()->bindings.program, 0U);
  make_current(first.handle);
  EXPECT_EQ(current_context()->bindings.program, 5U);
  call(Function::eglReleaseThread);
  EXPECT_EQ(current_context(), nullptr);
}

TEST_F(Contexts, AFailedMakeCurrentChangesNothing) {
  const Context& context = start();
  make_current(99);
  EXPECT_EQ(current_context(), &context);
}

TEST_F(Contexts, AShareGroupEndsWhenItsLastContextIsDestroyedAndReleased) {
  static int groups_ended = 0;
  groups_ended = 0;
  const Word first = start([](ShareGroup&) { ++groups_ended; }).handle;
  make_current(create_context(/*shared_with=*/first));
  call(Function::eglDestroyContext, kDisplay, first);
  call(Function::eglTerminate, kDisplay);
  EXPECT_EQ(groups_ended, 0);
  make_current(0);
  EXPECT_EQ(groups_ended, 1);
}

TEST_F(Contexts, OnlyFunctionsThatTheVersionOrAnExtensionAllowsAreLoaded) {
  const auto probe = [&](const char* version, const char* extension) {
    driver_.version = version;
    driver_.extensions = extension;
    const Driver found = Driver::probe(FakeDriver::window_system().look_up);
    return std::string(found.fence_sync != nullptr ? "fences " : "") +
           (found.query_counter != nullptr ? "timers " : "") +
           (found.get_program_interface != nullptr ? "blocks " : "");
  };
  EXPECT_EQ(probe("2.1 Mesa", "GL_ARB_sync_not_quite"), "");
  EXPECT_EQ(probe("2.1 Mesa", "GL_ARB_sync"), "fences ");
  EXPECT_EQ(probe("3.2", ""), "fences ");
  EXPECT_EQ(probe("3.3", ""), "fences timers ");
  EXPECT_EQ(probe("4.3", ""), "fences timers blocks ");
  EXPECT_EQ(probe("OpenGL ES 2.0", ""), "");
  EXPECT_EQ(probe("OpenGL ES 3.1", ""), "fences blocks ");
}

class State : public GlTest {
 protected:
  using Names = std::vector<Name>;

  template <class... Arguments>
  Names uses(Function function, Arguments... arguments) {
    std::vector<Object> objects;
    list_uses(context_, make_call(function, arguments...), objects);
    Names names;
    for (const Object& object : objects) names.push_back(object.name);
    std::ranges::sort(names);
    return names;
  }

  Context& context_ = start();
  const Bindings& bindings_ = context_.bindings;
};

TEST_F(State, TheElementBufferBelongsToTheVertexArray) {
  call(Function::glBindVertexArray, 1);
  call(Function::glBindBuffer, GL_ELEMENT_ARRAY_BUFFER, 10);
  call(Function::glBindBuffer, GL_ARRAY_BUFFER, 11);
  call(Function::glVertexArrayElementBuffer, 2, 20);
  EXPECT_EQ(bindings_.buffer(GL_ELEMENT_ARRAY_BUFFER), 10U);
  call(Function::glBindVertexArray, 2);
  EXPECT_EQ(bindings_.buffer(GL_ELEMENT_ARRAY_BUFFER), 20U);
  EXPECT_EQ(bindings_.buffer(GL_ARRAY_BUFFER), 11U);
}

TEST_F(State, ATextureIsFoundByTheActiveUnitAndItsTarget) {
  call(Function::glBindTexture, GL_TEXTURE_2D, 1);
  call(Function::glActiveTexture, GL_TEXTURE3);
  call(Function::glBindTexture, GL_TEXTURE_CUBE_MAP, 2);
  EXPECT_EQ(uses(Function::glTexImage2D, GL_TEXTURE_2D), Names{});
  EXPECT_EQ(uses(Function::glTexImage2D, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y), Names{2});
  call(Function::glActiveTexture, GL_TEXTURE0);
  EXPECT_EQ(uses(Function::glTexImage2D, GL_TEXTURE_2D), Names{1});
}

TEST_F(State, DeletingAnObjectUnbindsIt) {
  const std::array<Name, 2> names{1, 2};
  call(Function::glBindBufferBase, GL_UNIFORM_BUFFER, 4, 1);
  call(Function::glBindTextures, 0, 2, names.data());
  EXPECT_EQ(bindings_.buffer(GL_UNIFORM_BUFFER), 1U);
  EXPECT_EQ(uses(Function::glDispatchCompute), (Names{1, 1, 2}));
  call(Function::glDeleteBuffers, 1, names.data());
  EXPECT_EQ(bindings_.buffer(GL_UNIFORM_BUFFER), 0U);
  call(Function::glDeleteTextures, 1, names.data());
  EXPECT_EQ(uses(Function::glDispatchCompute), Names{2});
}

TEST_F(State, ADispatchUsesOnlyTheStorageBuffersOfItsProgramsBlocks) {
  const std::array<Name, 3> buffers{10, 11, 12};
  call(Function::glBindBuffersBase, GL_SHADER_STORAGE_BUFFER, 0, 3, buffers.data());
  call(Function::glUseProgram, 1);
  driver_.storage_blocks = {0, 2};
  EXPECT_EQ(uses(Function::glDispatchCompute), (Names{10, 12}));
  driver_.storage_blocks = {1};
  EXPECT_EQ(uses(Function::glDispatchCompute), (Names{10, 12})) << "the driver is asked only once";
  call(Function::glLinkProgram, 1);
  call(Function::glBindBuffer, GL_DISPATCH_INDIRECT_BUFFER, 20);
  EXPECT_EQ(uses(Function::glDispatchCompute), Names{11});
  EXPECT_EQ(uses(Function::glDispatchComputeIndirect), (Names{11, 20}));
}

TEST_F(State, ADrawUsesWhatWasBoundSinceTheLastDraw) {
  call(Function::glBindBuffer, GL_ARRAY_BUFFER, 1);
  call(Function::glDrawArrays);
  call(Function::glBindTexture, GL_TEXTURE_2D, 2);
  EXPECT_EQ(uses(Function::glDrawArrays), Names{2});
}

TEST_F(State, ACopyUsesBothItsEnds) {
  call(Function::glBindBuffer, GL_COPY_READ_BUFFER, 1);
  call(Function::glBindBuffer, GL_COPY_WRITE_BUFFER, 2);
  EXPECT_EQ(uses(Function::glCopyBufferSubData, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER), (Names{1, 2}));
  EXPECT_EQ(uses(Function::glCopyNamedBufferSubData, 3, 4), (Names{3, 4}));
}

TEST_F(State, PixelsGoToTheHostUnlessAPackBufferIsBound) {
  const Call read = make_call(Function::glReadPixels, 0, 0, 4, 4, GL_RGBA, GL_FLOAT, 0x1000);
  EXPECT_TRUE(reads_back(bindings_, read));
  EXPECT_TRUE(recording::touches_host_memory(bindings_, read));
  call(Function::glBindBuffer, GL_PIXEL_PACK_BUFFER, 1);
  EXPECT_FALSE(reads_back(bindings_, read));
  EXPECT_FALSE(recording::touches_host_memory(bindings_, read));
}

TEST_F(State, OnlyAMapForReadingIsAReadBack) {
  EXPECT_TRUE(reads_back(bindings_, make_call(Function::glMapBuffer, GL_ARRAY_BUFFER, GL_READ_WRITE)));
  EXPECT_FALSE(reads_back(bindings_, make_call(Function::glMapBuffer, GL_ARRAY_BUFFER, GL_WRITE_ONLY)));
  EXPECT_TRUE(reads_back(bindings_, make_call(Function::glMapNamedBufferRange, 1, 0, 16, GL_MAP_READ_BIT)));
  EXPECT_FALSE(reads_back(bindings_, make_call(Function::glMapNamedBufferRange, 1, 0, 16, GL_MAP_WRITE_BIT)));
}

TEST_F(State, AnAlignmentThatTheDriverRefusesIsIgnored) {
  call(Function::glPixelStorei, GL_UNPACK_ALIGNMENT, 8);
  call(Function::glPixelStorei, GL_UNPACK_ALIGNMENT, 0);
  EXPECT_EQ(bindings_.unpack.alignment, 8U);
  EXPECT_EQ(bindings_.pack.alignment, 4U);
}

TEST_F(State, DebugGroupsNestAndTakeTheGivenLength) {
  call(Function::glPopDebugGroup);
  call(Function::glPushDebugGroup, 0, 0, -1, "frame");
  call(Function::glPushDebugGroup, 0, 0, 4, "blur pass");
  EXPECT_EQ(bindings_.debug_groups, (std::vector<std::string>{"frame", "blur"}));
  call(Function::glPopDebugGroup);
  EXPECT_EQ(bindings_.debug_groups.size(), 1U);
}

TEST_F(State, TimingStopsForGoodWhenTheProgramPicksOneOfItsQueryNames) {
  recording::TimerQueries timers;
  ASSERT_TRUE(timers.begin(context_));
  timers.stop_if_own_name(context_, FakeDriver::kQuery);
  ASSERT_TRUE(timers.begin(context_));
  timers.stop_if_own_name(context_, *driver_.queries.begin());
  EXPECT_TRUE(driver_.queries.empty());
  EXPECT_FALSE(timers.begin(context_));
  EXPECT_EQ(driver_.errors, 0);
}

TEST_F(State, NothingIsTimedBetweenBeginAndEnd) {
  recording::TimerQueries timers;
  call(Function::glBegin, GL_TRIANGLES);
  EXPECT_FALSE(timers.begin(context_));
  call(Function::glEnd);
  EXPECT_TRUE(timers.begin(context_));
}

}  // namespace
}  // namespace backstall::opengl::test
