#include "backends/opengl/hooks/hooks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "backends/opengl/egl/error.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opengl {
namespace {

using api::Function;

template <class T>
Word to_word(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<std::uintptr_t>(value);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else {
    return static_cast<Word>(value);
  }
}

template <class T>
T from_word([[maybe_unused]] Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr): the word holds a pointer.
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  } else {
    return static_cast<T>(word);
  }
}

struct EntryPoint {
  std::string_view name;
  Function function;
  Word (*invoker)(const Call&);
  void* wrapper;
  std::atomic<void*> real{nullptr};
  Effect effect = api::effect_of(function);
  const api::Positions& positions = api::positions_of(function);
};

enum class Slot : std::uint16_t {
#define PARAMETERS(name, parameters)
#define ENTRY(name, function, ...) name,
#include "gl_entries.def"
  kCount
};

std::atomic<bool> has_libglvnd{false};

// Both are set before any wrapper is handed out.
LayerStack* hooked_stack = nullptr;
EntryPoint* entry_points = nullptr;

Word handle(const Call& call) {
  if (call.effect != Effect::kLookUp) return hooked_stack->enter(call);
  return to_word(hook_for(call.pointer<const char>(Parameter::kText), from_word<void*>(call.invoke())));
}

template <class Signature>
struct Wrappers;

template <class Result, class... Arguments>
struct Wrappers<Result(Arguments...)> {
  static_assert(sizeof...(Arguments) <= Call::kMaxArguments);

  template <Slot kSlot>
  static Result wrapper(Arguments... arguments) {
    return from_word<Result>(make_call(kSlot, arguments...));
  }

  // The functions of one signature share it, which keeps the library small.
  [[gnu::noinline]] static Word make_call(Slot slot, Arguments... arguments) {
    const EntryPoint& entry = entry_points[static_cast<std::size_t>(slot)];
    return handle({entry.function,
                   entry.effect,
                   entry.positions,
                   entry.invoker,
                   entry.real.load(std::memory_order_relaxed),
                   {to_word(arguments)...}});
  }

  static Word invoke(const Call& call) { return invoke_with(call, std::index_sequence_for<Arguments...>()); }

  template <std::size_t... kPositions>
  static Word invoke_with(const Call& call, std::index_sequence<kPositions...> /*unused*/) {
    const auto real = reinterpret_cast<Result (*)(Arguments...)>(call.real);
    if constexpr (std::is_void_v<Result>) {
      real(from_word<Arguments>(call.words[kPositions])...);
      return 0;
    } else {
      return to_word(real(from_word<Arguments>(call.words[kPositions])...));
    }
  }
};

struct EntryDescription {
  const char* name;
  Function function;
  Word (*invoker)(const Call&);
  void* wrapper;
};

EntryPoint* entry_point_named(std::string_view name) {
  static const std::array<EntryDescription, static_cast<std::size_t>(Slot::kCount)> kDescriptions{{
#define PARAMETERS(name, parameters)
#define ENTRY(name, function, ...)                           \
  {#name, Function::function, Wrappers<__VA_ARGS__>::invoke, \
   reinterpret_cast<void*>(Wrappers<__VA_ARGS__>::wrapper<Slot::name>)},
#include "gl_entries.def"
  }};
  // Never destroyed: programs call OpenGL from their exit handlers.
  static const auto* const kByName = [] {
    auto* by_name = new std::unordered_map<std::string_view, EntryPoint*>();
    EntryPoint* next = entry_points = std::allocator<EntryPoint>().allocate(kDescriptions.size());
    for (const EntryDescription& each : kDescriptions)
      (*by_name)[each.name] = new (next++) EntryPoint{each.name, each.function, each.invoker, each.wrapper};
    return by_name;
  }();
  const auto found = kByName->find(name);
  return found != kByName->end() ? found->second : nullptr;
}

}  // namespace

void set_hooked_stack(LayerStack& stack) { hooked_stack = &stack; }

void note_libglvnd() { has_libglvnd = true; }

void* hook_for(const char* name, void* real) noexcept {
  if (name == nullptr || real == nullptr) return real;
  void* given = real;
  runtime::catch_all([&] {
    EntryPoint* entry = entry_point_named(name);
    if (entry != nullptr && real == entry->wrapper) return;
    real = given = egl::wrap_to_track_error(name, real);
    if (entry == nullptr) return;
    // Under libglvnd 1.6 a function has an address in each library, and all lead to the current context's
    // driver, so one wrapper serves for all.
    void* known = nullptr;
    if (entry->real.compare_exchange_strong(known, real) || known == real || has_libglvnd)
      given = entry->wrapper;
  });
  return given;
}

}  // namespace backstall::opengl
