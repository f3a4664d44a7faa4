#include "runtime/runtime.hpp"

#include <array>
#include <cstdio>
#include <cstring>
#include <new>
#include <thread>
#include <utility>

#include "settings/debug_log.hpp"

namespace backstall::runtime {
namespace {

struct Kept {
  const void* memory;
  Kept* next;
};

std::atomic<ProcessSlot*> slots{nullptr};
std::atomic<Kept*> kept{nullptr};
std::atomic<void (*)(std::string_view)> error_handler{nullptr};

template <class Node>
void push(std::atomic<Node*>& list, Node* node) {
  node->next = list.load();
  while (!list.compare_exchange_weak(node->next, node)) {
  }
}

}  // namespace

void report_error(const std::exception& error, const char* file, int line) noexcept {
  // An error can recur in every call.
  constexpr int kMaxReports = 8;
  static std::atomic<int> reports{0};
  if (reports >= kMaxReports) return;
  ++reports;
  const char* in_sources = std::strstr(file, "/src/");
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  // On the stack, as memory may be what is lacking.
  std::array<char, 512> text{};
  std::snprintf(text.data(), text.size(), "%s (caught at %s:%d)",
                lacks_memory ? "out of memory" : error.what(), in_sources != nullptr ? in_sources + 5 : file,
                line);
  log_line({"internal error: ", text.data()});
  if (auto* handler = error_handler.load()) handler(text.data());
}

void set_error_handler(void (*handler)(std::string_view)) { error_handler = handler; }

void* ProcessSlot::fill(void* (*create)()) {
  while (claimed.exchange(true)) {
    if (void* made = value.load()) return made;
    std::this_thread::yield();
  }
  if (!std::exchange(listed, true)) push(slots, this);
  try {
    value = create();
  } catch (...) {
    claimed = false;
    throw;
  }
  return value;
}

void keep_reachable(const void* memory) noexcept {
  if (memory == nullptr) return;
  if (auto* node = new (std::nothrow) Kept{memory, nullptr}) push(kept, node);
}

void forget_parent_state() {
  for (ProcessSlot* slot = slots.load(); slot != nullptr; slot = slot->next) {
    keep_reachable(slot->value.exchange(nullptr));
    slot->claimed = false;
  }
}

}  // namespace backstall::runtime
