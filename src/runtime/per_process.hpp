// State that a forked child gets anew. The parent's copy may be locked by a thread that the child does not
// have, and it describes driver objects that the child cannot use.

#pragma once

#include <atomic>

namespace backstall::runtime {

// Points to a value that is made at its first use. All slots are in a list, which a forked child empties.
struct ProcessSlot {
  std::atomic<void*> value{nullptr};
  std::atomic<bool> claimed{false};
  ProcessSlot* next = nullptr;
  bool listed = false;

  template <class T>
  T& get() {
    void* made = value.load(std::memory_order_acquire);
    if (made == nullptr) made = fill([]() -> void* { return new T(); });
    return *static_cast<T*>(made);
  }
  [[nodiscard]] bool filled() const { return value.load(std::memory_order_acquire) != nullptr; }

 private:
  void* fill(void* (*create)());
};

// For the state of an object that outlives a fork, such as a layer. Only tests destroy one.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  // The slot stays, as the list of slots takes no lock and so can only grow.
  ~PerProcess() { delete static_cast<T*>(slot_->value.exchange(nullptr)); }

  // The first use allocates, and so may throw.
  T& operator*() const { return slot_->get<T>(); }
  T* operator->() const { return &slot_->get<T>(); }
  [[nodiscard]] bool exists() const { return slot_->filled(); }

 private:
  ProcessSlot* slot_ = new ProcessSlot;
};

template <class T>
inline constinit ProcessSlot slot_of;

// The process's one T. It is never destroyed, as programs call the driver from their exit handlers.
template <class T>
T& per_process() {
  return slot_of<T>.template get<T>();
}

template <class T>
bool exists_in_process() {
  return slot_of<T>.filled();
}

// Call it in a forked child, before anything else.
void forget_parent_state();

}  // namespace backstall::runtime
