#include "backends/opengl/state/context.hpp"

#include <algorithm>
#include <utility>

#include "backends/opengl/state/egl_error.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opengl {
namespace {

struct KnownContext {
  std::unique_ptr<Context> context;
  bool is_current = false;
  bool destroyed = false;  // It lives on while it is current.
};

struct Contexts {
  KnownContext* find(Word handle) {
    const auto found = std::ranges::find_if(
        all, [&](const KnownContext& each) { return each.context->handle == handle && !each.destroyed; });
    return found != all.end() ? &*found : nullptr;
  }

  KnownContext& add(Word handle, Word display, Word shared_with, const WindowSystem& system) {
    // Its display was closed, and the handle is being used again.
    if (KnownContext* stale = find(handle)) stale->destroyed = true;
    const KnownContext* sharer = find(shared_with);
    auto group = sharer != nullptr ? sharer->context->group : std::make_shared<ShareGroup>();
    all.push_back({std::make_unique<Context>(Context{handle, display, system, std::move(group)})});
    return all.back();
  }

  std::vector<std::shared_ptr<ShareGroup>> sweep() {
    std::vector<std::shared_ptr<ShareGroup>> ended;
    std::erase_if(all, [&](const KnownContext& each) {
      if (!each.destroyed || each.is_current) return false;
      std::shared_ptr<ShareGroup> group = std::move(each.context->group);
      if (group.use_count() == 1) ended.push_back(std::move(group));
      return true;
    });
    return ended;
  }

  std::mutex mutex;
  std::vector<KnownContext> all;
};

constinit thread_local Context* current = nullptr;

void make_current(Contexts& contexts, const Call& call, const WindowSystem& system) {
  // Whether the call failed, and what it then left current, only the system knows.
  const Word handle = system.current_handle();
  if (current != nullptr && (current->handle == handle || (handle == 0 && current->is_current()))) return;
  for (KnownContext& each : contexts.all) each.is_current = each.is_current && each.context.get() != current;
  current = nullptr;
  if (handle == 0) return;
  KnownContext* known = contexts.find(handle);
  if (known == nullptr) known = &contexts.add(handle, call.get(Parameter::kDisplay), 0, system);
  known->is_current = true;
  current = known->context.get();
}

}  // namespace

Word WindowSystem::current_handle() const {
  if (!is_egl) return get_current();
  const SavedEglError saved;
  return get_current();
}

Driver WindowSystem::probe_current() const {
  const SavedEglError saved;
  return Driver::probe(look_up);
}

Context* current_context() { return current; }
void forget_current_context() { current = nullptr; }

std::vector<std::shared_ptr<ShareGroup>> follow_contexts(const Call& call, Word result,
                                                         const WindowSystem& system) {
  if (system.get_current == nullptr) return {};
  auto& contexts = runtime::per_process<Contexts>();
  std::unique_lock lock(contexts.mutex);
  const Word display = call.get(Parameter::kDisplay);
  if (call.effect == Effect::kCreateContext && result != 0)
    contexts.add(result, display, call.get(Parameter::kShareContext), system);
  if (call.effect == Effect::kMakeCurrent) make_current(contexts, call, system);
  for (KnownContext& each : contexts.all) {
    if ((call.effect == Effect::kDestroyContext && each.context->handle == call.get(Parameter::kContext)) ||
        (call.effect == Effect::kDestroyContexts && each.context->display == display)) {
      each.destroyed = true;
    }
  }
  std::vector<std::shared_ptr<ShareGroup>> ended = contexts.sweep();
  lock.unlock();
  if (current != nullptr && !current->driver) {
    current->driver.emplace();
    current->driver = system.probe_current();
  }
  return ended;
}

}  // namespace backstall::opengl
