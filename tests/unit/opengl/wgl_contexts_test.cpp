// The ways in which WGL's contexts differ: sharing that starts later, and deletion that releases or fails.

#include <thread>

#include "unit/opengl/fake_gl.hpp"

namespace backstall::opengl::test {
namespace {

class WglContexts : public GlTest {
 protected:
  WglContexts() {
    groups_ended = 0;
    start([](ShareGroup&) { ++groups_ended; });
  }

  Word create() { return call(Function::wglCreateContext, kDisplay); }
  ShareGroup* use(Word context) {
    call(Function::wglMakeCurrent, kDisplay, context);
    return current_context()->group.get();
  }

  static inline int groups_ended = 0;
};

TEST_F(WglContexts, ShareListsJoinsGroupsUnlessItFails) {
  const Word first = create();
  const Word second = create();
  driver_.refuses = true;
  call(Function::wglShareLists, first, second);
  const ShareGroup* group = use(first);
  EXPECT_NE(use(second), group);
  driver_.refuses = false;
  call(Function::wglShareLists, first, second);
  EXPECT_EQ(current_context()->group.get(), group);
  EXPECT_EQ(use(call(Function::wglCreateContextAttribsARB, kDisplay, second, 0)), group);
}

TEST_F(WglContexts, TheGroupThatHasObjectsIsKeptInEitherOrder) {
  const Word empty = create();
  const Word used = create();
  ShareGroup* group = use(used);
  group->recording.as<int>();
  call(Function::wglShareLists, empty, used);
  EXPECT_EQ(use(empty), group);
}

TEST_F(WglContexts, DeletingTheCurrentContextReleasesItUnlessThatFails) {
  const Word context = create();
  use(context);
  driver_.refuses = true;
  call(Function::wglDeleteContext, context);
  call(Function::wglMakeCurrent, kDisplay, 0);
  EXPECT_EQ(groups_ended, 0);
  use(context);
  driver_.refuses = false;
  call(Function::wglDeleteContext, context);
  EXPECT_EQ(current_context(), nullptr);
  EXPECT_EQ(groups_ended, 1);
}

TEST_F(WglContexts, OneThatAnEndedThreadLeftCurrentEndsWhenItIsDeleted) {
  const Word context = create();
  std::thread([&] { use(context); }).join();
  call(Function::wglDeleteContext, context);
  EXPECT_EQ(groups_ended, 1);
}

}  // namespace
}  // namespace backstall::opengl::test
