#include "backends/opencl/state/ledger.hpp"

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "runtime/threads.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl {
namespace {

// Filled while the chain is built, from the lowest fix up.
std::array<ReclaimCallback, kFixes.size()> holders{};
std::size_t holder_count = 0;

template <class Map>
typename Map::mapped_type find_or_null(const Map& map, typename Map::key_type key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

}  // namespace

bool QueueState::used_by_other_threads() const {
  // A queue that was handed from one thread to another a while ago has one user again.
  constexpr Nanos kRemembered = kSecond;
  if (last_thread != 0 && last_thread != runtime::this_thread_id()) return true;
  return last_change_of_thread != 0 && platform::monotonic_time() - last_change_of_thread < kRemembered;
}

std::shared_ptr<QueueState> Ledger::queue(cl_command_queue handle) const {
  return find_or_null(queues, handle);
}
std::shared_ptr<ContextState> Ledger::context(cl_context handle) const {
  return find_or_null(contexts, handle);
}

MemoryState* Ledger::memory(cl_mem handle) {
  const auto found = memories.find(handle);
  return found != memories.end() ? &found->second : nullptr;
}

EventHint& Ledger::hint_for(cl_event event) {
  return hints[(reinterpret_cast<std::uintptr_t>(event) * 0x9e3779b97f4a7c15ULL) >> 52];
}

void Ledger::note_completed(const std::shared_ptr<QueueState>& queue, std::uint64_t commands) {
  queue->completed = std::max(queue->completed, commands);
  update_busy_queues(queue);
}

void Ledger::update_busy_queues(const std::shared_ptr<QueueState>& queue) {
  std::vector<std::shared_ptr<QueueState>>& busy = queue->context->busy_queues;
  const bool belongs = queue->busy() && queue->references > 0;
  if (belongs == queue->place_among_busy.has_value()) return;
  if (belongs) {
    busy.push_back(queue);
    queue->place_among_busy = busy.size() - 1;
    ++busy_queue_count;
  } else {
    busy.back()->place_among_busy = queue->place_among_busy;
    std::swap(busy[*queue->place_among_busy], busy.back());
    queue->place_among_busy.reset();
    busy.pop_back();
    --busy_queue_count;
  }
}

const char* reason_to_pass_through() {
  if (runtime::disabled()) return "Backstall had an internal error";
  if (runtime::inside_callback()) return "the call came from a callback";
  if (look_for_unseen_calls()) return "calls can reach the driver without passing through Backstall";
  if (ledger().unset_user_event_count > 0) return "commands may be waiting for a user event";
  return nullptr;
}

void announce_activity() {
  Ledger& books = ledger();
  ++books.activity;
  if (books.activity_sleepers > 0) platform::wake_all(books.activity);
}

PinnedQueue::PinnedQueue(std::shared_ptr<QueueState> queue)
    : queue_(std::move(queue)), enqueued_(queue_->enqueued) {
  ++queue_->pins;
}

PinnedQueue::~PinnedQueue() {
  if (!queue_) return;
  std::unique_lock lock(ledger().mutex);
  const bool owes_release = --queue_->pins == 0 && queue_->references == 0;
  lock.unlock();
  if (owes_release) api::Queue(driver, queue_->handle).reset();
}

bool pin_busy_queues(const ContextState& context, std::vector<PinnedQueue>& pinned) {
  constexpr std::size_t kMaxBusyQueues = 256;
  if (context.busy_queues.size() > kMaxBusyQueues || has_unseen_calls()) return false;
  pinned.reserve(pinned.size() + context.busy_queues.size());
  for (const std::shared_ptr<QueueState>& queue : context.busy_queues) pinned.emplace_back(queue);
  return true;
}

void add_reclaim_callback(ReclaimCallback holder) { holders.at(holder_count++) = holder; }

bool reclaim(cl_context context, ReclaimReason occasion) {
  bool any = false;
  // From the top: what the pool gives back, `releases` may then be holding.
  for (std::size_t i = holder_count; i-- > 0;)
    runtime::catch_all([&] { any = holders.at(i)(context, occasion) || any; });
  return any;
}

}  // namespace backstall::opencl
