#include "backends/opengl/fixes/fences.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "platform/caller_state.hpp"

namespace backstall::opengl::fixes {
namespace {

struct Polls {
  int pollers = 0;
  bool deleted = false;
};
using PollsByFence = std::unordered_map<Word, Polls>;

}  // namespace

OwnFence::OwnFence(const Driver& driver) : driver_(driver) {
  const platform::SavedErrorState saved;
  sync_ = driver.fence_sync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  driver.flush();
}

OwnFence::~OwnFence() {
  const platform::SavedErrorState saved;
  if (sync_ != nullptr) driver_.delete_sync(sync_);
}

Word OwnFence::wait(Nanos timeout) const {
  const platform::SavedErrorState saved;
  return sync_ != nullptr ? driver_.client_wait_sync(sync_, 0, timeout) : 0;
}

PolledFence::PolledFence(Context& context, Word sync) : context_(context), sync_(sync) {
  const std::lock_guard lock(context.group->mutex);
  ++context.group->waits.as<PollsByFence>()[sync].pollers;
}

PolledFence::~PolledFence() {
  std::unique_lock lock(context_.group->mutex);
  auto& polls = context_.group->waits.as<PollsByFence>();
  if (--polls.at(sync_).pollers > 0 || !polls.extract(sync_).mapped().deleted) return;
  lock.unlock();
  const platform::SavedErrorState saved;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the word holds a pointer.
  context_.driver->delete_sync(reinterpret_cast<GLsync>(sync_));
}

bool PolledFence::defer_deletion(Context& context, Word sync) {
  const std::lock_guard lock(context.group->mutex);
  if (!context.group->waits) return false;
  auto& polls = context.group->waits.as<PollsByFence>();
  const auto found = polls.find(sync);
  return found != polls.end() && !std::exchange(found->second.deleted, true);
}

}  // namespace backstall::opengl::fixes
