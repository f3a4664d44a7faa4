// What eglGetError tells the program after EGL calls of Backstall's own.

#include <gtest/gtest.h>

#include <cstdint>
#include <utility>

#include "backends/opengl/egl/error.hpp"

namespace backstall::opengl::egl {
namespace {

constexpr int kSuccess = 0x3000;
constexpr int kProgramsError = 0x3006;
constexpr int kOurError = 0x3009;

int drivers_error = kSuccess;
int drivers_get_error() { return std::exchange(drivers_error, kSuccess); }
std::uintptr_t drivers_call(std::uintptr_t error) { return drivers_error = static_cast<int>(error); }

template <class Function>
Function* as_program_gets(const char* name, Function* real) {
  return reinterpret_cast<Function*>(wrap_to_track_error(name, reinterpret_cast<void*>(real)));
}

TEST(EglError, SurvivesOurCallsUntilTheProgramReadsItOrCallsEglAgain) {
  const auto get_error = as_program_gets("eglGetError", drivers_get_error);
  const auto programs_call = as_program_gets("eglWaitGL", drivers_call);
  const auto our_call = [] {
    const SavedError saved;
    drivers_call(kOurError);
  };
  programs_call(kProgramsError);
  our_call();
  our_call();
  EXPECT_EQ(get_error(), kProgramsError);
  EXPECT_EQ(get_error(), kSuccess);

  programs_call(kProgramsError);
  our_call();
  programs_call(kSuccess);
  EXPECT_EQ(get_error(), kSuccess);
}

TEST(EglError, OtherFunctionsAreNotWrapped) {
  EXPECT_EQ(as_program_gets("glFinish", drivers_call), &drivers_call);
}

}  // namespace
}  // namespace backstall::opengl::egl
