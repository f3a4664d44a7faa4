#include "backends/opengl/state/context_layer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opengl {
namespace {

constinit thread_local Context* current = nullptr;

bool is_in_use(ShareGroup& group) {
  const std::lock_guard lock(group.mutex);
  return group.recording || !group.storage_masks.empty();
}

bool sets_up_driver(const Call& call) { return api::operation_of(call.function) == trace::Operation::kSetup; }

}  // namespace

Context* current_context() { return current; }
void forget_current_context() { current = nullptr; }

class ContextLayer::Contexts {
 public:
  // Returns the share groups that the call has ended.
  std::vector<std::shared_ptr<ShareGroup>> update(const Call& call, Word result,
                                                  const api::WindowSystem& system) {
    const std::lock_guard lock(mutex_);
    const Word display = call.get(Parameter::kDisplay);
    if (call.effect == Effect::kCreateContext && result != 0)
      add(result, display, call.get(Parameter::kShareContext), system);
    // WGL releases the thread's context when it deletes it.
    if (call.effect == Effect::kMakeCurrent ||
        (call.effect == Effect::kDestroyContext && system.kind == api::WindowSystem::kWgl)) {
      make_current(display, system);
    }
    if (api::wgl_refused(call, result)) return settle();
    if (call.effect == Effect::kShareObjects)
      join(call.get(Parameter::kShareContext), call.get(Parameter::kContext));
    for (Entry& each : entries_) {
      if ((call.effect == Effect::kDestroyContext && each.context->handle == call.get(Parameter::kContext)) ||
          (call.effect == Effect::kDestroyContexts && each.context->display == display)) {
        each.destroyed = true;
      }
    }
    return settle();
  }

 private:
  struct Entry {
    std::unique_ptr<Context> context;
    // The group that the context is in. The context itself gets it only when no other thread is using it.
    std::shared_ptr<ShareGroup> group;
    bool is_current = false;
    bool destroyed = false;  // A destroyed context lives on while it is current.
  };

  Entry* find(Word handle) {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& each) { return each.context->handle == handle && !each.destroyed; });
    return found != entries_.end() ? &*found : nullptr;
  }

  Entry& add(Word handle, Word display, Word shared_with, const api::WindowSystem& system) {
    // If the handle is known, the old context's display was closed, and the driver has reused the handle.
    if (Entry* stale = find(handle)) stale->destroyed = true;
    const Entry* sharer = find(shared_with);
    auto group = sharer != nullptr ? sharer->group : std::make_shared<ShareGroup>();
    entries_.push_back({std::make_unique<Context>(Context{handle, display, system, group}), group});
    return entries_.back();
  }

  // The second context should have no objects yet, but some drivers accept the two in either order.
  void join(Word first, Word second) {
    if (find(first) == nullptr || find(second) == nullptr) return;
    std::shared_ptr<ShareGroup> kept = find(first)->group;
    std::shared_ptr<ShareGroup> left = find(second)->group;
    if (!is_in_use(*kept) && is_in_use(*left)) std::swap(kept, left);
    for (Entry& each : entries_) {
      if (each.group == left) each.group = kept;
    }
  }

  void make_current(Word display, const api::WindowSystem& system) {
    // Only the window system knows whether the call failed, and which context it then left current.
    const Word handle = system.current_handle();
    // Releasing a context of one window system leaves that of another current.
    if (current != nullptr && (current->handle == handle || (handle == 0 && current->is_current()))) return;
    for (Entry& each : entries_) each.is_current = each.is_current && each.context.get() != current;
    current = nullptr;
    if (handle == 0) return;
    Entry* entry = find(handle);
    if (entry == nullptr) entry = &add(handle, display, 0, system);
    entry->is_current = true;
    current = entry->context.get();
  }

  // Moves contexts to the groups that they have joined, and removes the destroyed ones.
  std::vector<std::shared_ptr<ShareGroup>> settle() {
    std::vector<std::shared_ptr<ShareGroup>> left;
    for (Entry& each : entries_) {
      const bool is_in_other_thread = each.is_current && each.context.get() != current;
      if (!is_in_other_thread && each.context->group != each.group)
        left.push_back(std::exchange(each.context->group, each.group));
      if (!each.destroyed) continue;
      // WGL has deleted it, so that thread should have ended. It must find the context if it has not.
      if (is_in_other_thread && each.context->system.kind == api::WindowSystem::kWgl) {
        abandoned_.push_back(std::move(each.context));
        each.is_current = false;
      }
      if (!each.is_current) left.push_back(std::move(each.group));
    }
    std::erase_if(entries_, [](const Entry& each) { return each.group == nullptr; });
    std::vector<std::shared_ptr<ShareGroup>> ended;
    for (const std::shared_ptr<ShareGroup>& group : left) {
      if (std::ranges::count(entries_, group, &Entry::group) == 0 && std::ranges::count(ended, group) == 0)
        ended.push_back(group);
    }
    return ended;
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<std::unique_ptr<Context>> abandoned_;
};

ContextLayer::ContextLayer(Layer* next, GroupEndHandler on_group_end)
    : Layer(next), on_group_end_(on_group_end) {}

ContextLayer::~ContextLayer() { forget_current_context(); }

void ContextLayer::add_window_system(const api::WindowSystem& system) {
  if (system.look_up != nullptr && system.get_current != nullptr) window_systems_.at(system.kind) = system;
}

Word ContextLayer::handle(Context* context, const Call& call) {
  return manages_contexts(call.effect) || sets_up_driver(call) ? handle_context_call(call)
                                                               : forward(context, call);
}

Word ContextLayer::handle_context_call(const Call& call) {
  std::optional<runtime::DriverStartUpScope> start_up;
  if (sets_up_driver(call)) start_up.emplace(api::id_of(call.function));
  const Word result = forward(nullptr, call);
  if (manages_contexts(call.effect)) runtime::catch_all([&] { track(call, result); });
  return result;
}

void ContextLayer::track(const Call& call, Word result) {
  const api::WindowSystem& system = window_systems_.at(api::WindowSystem::kind_of(call.function));
  if (system.get_current == nullptr) return;
  const std::vector<std::shared_ptr<ShareGroup>> ended = contexts_->update(call, result, system);
  if (current != nullptr && !current->driver) {
    // If the probe throws, the context is left with a driver that has no functions.
    current->driver.emplace();
    current->driver = system.preserving_error([&] { return Driver::probe(system.look_up); });
  }
  if (on_group_end_ == nullptr) return;
  for (const std::shared_ptr<ShareGroup>& group : ended) on_group_end_(*group);
}

}  // namespace backstall::opengl
