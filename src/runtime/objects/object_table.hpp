// The one table of the driver's objects: each handle's reference count, and what each layer knows of it.

#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "runtime/per_process.hpp"
#include "trace/format/records.hpp"

namespace backstall::runtime {

// A retain or release that names a handle of another kind is an invalid call, and is not counted.
enum class ObjectKind : std::uint8_t { kContext, kQueue, kMemory, kKernel, kEvent, kProgram, kOther };

// When a layer's state leaves the table.
enum class StateLifetime : std::uint8_t {
  // The layer detaches the state as the last release passes through it. A layer above may delay that release.
  kUntilDetached,
  // The table destroys the state under its lock, so the destructor must not call the driver.
  kUntilProgramsLastRelease,
};

// What the table holds for one handle. The entry exists while it has an id or any state.
class ObjectEntry {
 public:
  // The object's id in the recording; 0 if it has none, or if the program has released it.
  [[nodiscard]] trace::Id id() const { return id_; }

  // A layer's state is found by its type, so each layer attaches a type of its own.
  template <class State>
  [[nodiscard]] State* state() const {
    for (Node* node = states_.get(); node != nullptr; node = node->next.get()) {
      if (node->type == &type_tag<State>) return &static_cast<TypedNode<State>*>(node)->value;
    }
    return nullptr;
  }

 private:
  friend class ObjectTable;

  template <class State>
  static inline char type_tag = 0;

  struct Node {
    virtual ~Node() = default;
    const void* type = nullptr;
    StateLifetime lifetime = StateLifetime::kUntilDetached;
    std::unique_ptr<Node> next;
  };
  template <class State>
  struct TypedNode : Node {
    explicit TypedNode(State state) : value(std::move(state)) {}
    State value;
  };

  std::unique_ptr<Node> unlink(const void* type);
  [[nodiscard]] bool empty() const { return id_ == 0 && !states_; }

  trace::Id id_ = 0;
  // The program's references less one. The last release leaves this at 0, which is also the value for a new
  // object, so a layer that keeps a released object can hand it out again without touching the count.
  std::uint32_t extra_references_ = 0;
  std::uint32_t own_references_ = 0;
  ObjectKind kind_ = ObjectKind::kOther;
  std::unique_ptr<Node> states_;
};

struct ReleaseResult {
  // No counted reference is left, so the layers must see this release. Also true for an unknown handle.
  bool is_last = true;
  // The object's id, if this was the program's last reference.
  trace::Id released_id = 0;
};

// A forked child starts with an empty table.
class ObjectTable {
  struct Data {
    std::mutex mutex;
    std::unordered_map<const void*, ObjectEntry> entries;
    // C++ wrappers retain and release an object whenever they copy its handle. So for each kind, one
    // reference can be counted here without the lock, in place of in its entry.
    std::array<std::atomic<const void*>, static_cast<std::size_t>(ObjectKind::kOther) + 1> spare_references{};
    // One bit for each ObjectKind. They are never cleared.
    std::atomic<std::uint32_t> kinds_entered{0};
    std::atomic<std::uint32_t> kinds_with_state{0};

    std::atomic<const void*>& spare_reference(ObjectKind kind) {
      return spare_references[static_cast<std::size_t>(kind)];
    }
    bool replace_spare_reference(ObjectKind kind, const void* expected, const void* handle) {
      return spare_reference(kind).compare_exchange_strong(expected, handle);
    }
  };

 public:
  // Holds the table's lock, which is not recursive. Never call the driver or another layer while it lives.
  // A layer may guard the rest of its state with this lock too, so that a call takes only one.
  class Locked {
   public:
    [[nodiscard]] const ObjectEntry* entry(const void* handle) const {
      const auto found = data_.entries.find(handle);
      return found != data_.entries.end() ? &found->second : nullptr;
    }
    [[nodiscard]] trace::Id id_of(const void* handle) const {
      const ObjectEntry* found = entry(handle);
      return found != nullptr ? found->id() : 0;
    }
    template <class State>
    [[nodiscard]] State* find(const void* handle) const {
      const ObjectEntry* found = entry(handle);
      return found != nullptr ? found->state<State>() : nullptr;
    }

    // Call these two only for a new object, before the program has its handle: they set the count to one.
    void set_id(const void* handle, ObjectKind kind, trace::Id id) const { enter(handle, kind).id_ = id; }
    // Returns the state of an earlier object with this handle, if that one was released unseen.
    template <class State>
    std::optional<State> attach(const void* handle, ObjectKind kind, State state,
                                StateLifetime lifetime = StateLifetime::kUntilDetached) const {
      auto node = std::make_unique<ObjectEntry::TypedNode<State>>(std::move(state));
      node->type = &ObjectEntry::type_tag<State>;
      node->lifetime = lifetime;
      return value_of<State>(link(handle, kind, std::move(node)));
    }

    // Detach before the driver gets the release, as the driver may reuse the handle at once. If destroying
    // the state calls the driver, keep the result until the lock is gone.
    template <class State>
    std::optional<State> detach(const void* handle) const {
      return value_of<State>(unlink(handle, &ObjectEntry::type_tag<State>));
    }

    // Calls `visit(handle, state)`. It walks all entries, so it is not for frequent calls.
    template <class State, class Visitor>
    void for_each(Visitor&& visit) const {
      for (const auto& [handle, object] : data_.entries) {
        if (auto* state = object.template state<State>()) visit(handle, *state);
      }
    }

    // The program's references.
    void retain(const void* handle, ObjectKind kind) const;
    [[nodiscard]] ReleaseResult release(const void* handle, ObjectKind kind) const;
    // Backstall's own references. They keep the layers' state alive, but not the object's id.
    void retain_own(const void* handle, ObjectKind kind) const;
    [[nodiscard]] ReleaseResult release_own(const void* handle, ObjectKind kind) const;

    [[nodiscard]] std::size_t size() const { return data_.entries.size(); }

   private:
    friend class ObjectTable;
    using NodePointer = std::unique_ptr<ObjectEntry::Node>;

    explicit Locked(Data& data) : data_(data), lock_(data.mutex) {}

    template <class State>
    static std::optional<State> value_of(const NodePointer& node) {
      if (!node) return std::nullopt;
      return std::move(static_cast<ObjectEntry::TypedNode<State>&>(*node).value);
    }
    [[nodiscard]] bool release_unless_last(const void* handle, ObjectKind kind) const;
    [[nodiscard]] ObjectEntry& enter(const void* handle, ObjectKind kind) const;
    [[nodiscard]] ObjectEntry* counted(const void* handle, ObjectKind kind) const;
    NodePointer link(const void* handle, ObjectKind kind, NodePointer node) const;
    NodePointer unlink(const void* handle, const void* type) const;

    Data& data_;
    std::lock_guard<std::mutex> lock_;
  };

  // The first use in a process allocates, and so may throw.
  [[nodiscard]] Locked lock() const { return Locked(*data_); }
  // For code that must not wait for the lock, such as an exit handler.
  [[nodiscard]] bool is_locked() const {
    return data_.exists() && !std::unique_lock(data_->mutex, std::try_to_lock).owns_lock();
  }

  // Whether any object of this kind has ever been entered, or has ever had state attached. They take no lock
  // and do not throw, so a frequent call can ask first and skip the table.
  [[nodiscard]] bool has_entered(ObjectKind kind) const { return has(&Data::kinds_entered, kind); }
  [[nodiscard]] bool has_attached(ObjectKind kind) const { return has(&Data::kinds_with_state, kind); }

  // These two count the program's references, mostly without the lock, and do not throw. The second does what
  // Locked::release does if the program has another reference, and otherwise returns false.
  void retain(const void* handle, ObjectKind kind) const {
    if (has_entered(kind) && !data_->replace_spare_reference(kind, nullptr, handle))
      lock().retain(handle, kind);
  }
  [[nodiscard]] bool release_unless_last(const void* handle, ObjectKind kind) const {
    return has_entered(kind) && (data_->replace_spare_reference(kind, handle, nullptr) ||
                                 lock().release_unless_last(handle, kind));
  }

 private:
  static std::uint32_t bit_of(ObjectKind kind) { return 1U << static_cast<unsigned>(kind); }
  [[nodiscard]] bool has(std::atomic<std::uint32_t> Data::*kinds, ObjectKind kind) const {
    return data_.exists() && (((*data_).*kinds).load(std::memory_order_relaxed) & bit_of(kind)) != 0;
  }

  PerProcess<Data> data_;
};

}  // namespace backstall::runtime
