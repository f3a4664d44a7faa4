// How the recording layer counts memory and names kernels. The log has no file, so these tests read the
// state.

#include <string>

#include "backends/opengl/recording/kernel_names.hpp"
#include "backends/opengl/recording/storage.hpp"
#include "unit/opengl/fake_gl.hpp"

namespace backstall::opengl::test {
namespace {

class Recording : public GlTest {
 protected:
  // Returns the bytes that all objects hold after the call.
  template <class... Arguments>
  std::uint64_t record(Function function, Arguments... arguments) {
    const Call made = make_call(function, arguments...);
    recording::note_storage({log_, context_, state_, made});
    recording::note_names({log_, context_, state_, made});
    stack_.enter(made);
    std::uint64_t bytes = 0;
    for (const auto& [key, storage] : context_.group->recording.as<recording::GroupState>().objects) {
      for (const recording::StoragePart& part : storage.parts) bytes += part.bytes;
    }
    return bytes;
  }

  std::string dispatch_name() {
    const trace::Id id =
        recording::kernel_of({log_, context_, state_, make_call(Function::glDispatchCompute)}).kernel->id;
    for (const auto& [name, kernel] : state_.kernels) {
      if (kernel.id == id) return name;
    }
    return {};
  }

  Context& context_ = start();
  runtime::ProcessLog process_;
  runtime::ThreadLog log_{process_};
  recording::ContextState state_;
};

TEST_F(Recording, NewStorageReplacesABuffersOldUnlessThatIsImmutable) {
  const Name buffer = 1;
  EXPECT_EQ(record(Function::glBufferData, GL_ARRAY_BUFFER, 100), 0U) << "no buffer is bound";
  record(Function::glBindBuffer, GL_ARRAY_BUFFER, buffer);
  EXPECT_EQ(record(Function::glBufferData, GL_ARRAY_BUFFER, 100), 100U);
  EXPECT_EQ(record(Function::glNamedBufferStorage, buffer, 200), 200U);
  EXPECT_EQ(record(Function::glBufferData, GL_ARRAY_BUFFER, 300), 200U);
  EXPECT_EQ(record(Function::glDeleteTextures, 1, &buffer), 200U);
  EXPECT_EQ(record(Function::glDeleteBuffers, 1, &buffer), 0U);
}

TEST_F(Recording, ASparseBufferCountsItsCommittedPages) {
  const auto commit = [&](int offset, int size, bool on) {
    return record(Function::glNamedBufferPageCommitmentARB, 1, offset, size, on);
  };
  EXPECT_EQ(record(Function::glNamedBufferStorage, 1, 1000, 0, GL_SPARSE_STORAGE_BIT_ARB), 0U);
  EXPECT_EQ(commit(200, 200, true), 200U);
  EXPECT_EQ(commit(100, 400, true), 400U);
  EXPECT_EQ(commit(250, 100, false), 300U);
  EXPECT_EQ(commit(900, 200, true), 300U) << "the range is beyond the buffer's end";
}

TEST_F(Recording, ATextureCountsItsLevelsAndKeepsOneThatIsGivenAgain) {
  record(Function::glBindTexture, GL_TEXTURE_2D, 1);
  EXPECT_EQ(record(Function::glTexImage2D, GL_TEXTURE_2D, 0, GL_R8, 8, 4), 32U);
  const trace::Id last_id = process_.last_id;
  EXPECT_EQ(record(Function::glTexImage2D, GL_TEXTURE_2D, 0, GL_R8, 8, 4), 32U);
  EXPECT_EQ(process_.last_id, last_id);
  EXPECT_EQ(record(Function::glGenerateMipmap, GL_TEXTURE_2D), 32U + 8 + 2 + 1);
}

TEST_F(Recording, CubeFacesAndSamplesMultiplyTheSize) {
  const Name cube = 1;
  record(Function::glCreateTextures, GL_TEXTURE_CUBE_MAP, 1, &cube);
  EXPECT_EQ(record(Function::glTextureStorage2D, cube, 2, GL_R8, 4, 4), 6U * (16 + 4));
  record(Function::glDeleteTextures, 1, &cube);
  EXPECT_EQ(record(Function::glNamedRenderbufferStorageMultisample, 1, 4, GL_RGBA8, 2, 2), 4U * 16);
}

TEST_F(Recording, AKernelIsNamedByItsLabelOrElseByItsDebugGroup) {
  record(Function::glUseProgram, 3);
  EXPECT_EQ(dispatch_name(), "program 3");
  record(Function::glPushDebugGroup, 0, 0, -1, "blur");
  EXPECT_EQ(dispatch_name(), "blur (program 3)");
  record(Function::glObjectLabel, GL_PROGRAM, 3, -1, "tally");
  EXPECT_EQ(dispatch_name(), "tally");
  record(Function::glUseProgram, 0);
  record(Function::glDeleteProgram, 3);
  record(Function::glUseProgram, 3);
  EXPECT_EQ(dispatch_name(), "blur (program 3)") << "a new program object has the deleted one's number";
}

}  // namespace
}  // namespace backstall::opengl::test
