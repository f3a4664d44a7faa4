#include "backends/opengl/hooks/hooks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <native_hooks.hpp>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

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

// Each name has this many entry points, which lie side by side.
constexpr std::size_t kPerName = native::kMaxAddressesPerName;

struct EntryPoint {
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

constexpr std::array<std::string_view, static_cast<std::size_t>(Slot::kCount)> kEntryNames{
#define PARAMETERS(name, parameters)
#define ENTRY(name, function, ...) #name,
#include "gl_entries.def"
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

  template <std::size_t kIndex>
  static Result wrapper(Arguments... arguments) {
    return from_word<Result>(make_call(kIndex, arguments...));
  }

  template <Slot kSlot, std::size_t... kOffsets>
  [[gnu::always_inline]] static std::array<void*, kPerName> wrappers(
      std::index_sequence<kOffsets...> /*unused*/) {
    return {reinterpret_cast<void*>(wrapper<static_cast<std::size_t>(kSlot) * kPerName + kOffsets>)...};
  }

  // The functions of one signature share it, which keeps the library small.
  [[gnu::noinline]] static Word make_call(std::size_t index, Arguments... arguments) {
    const EntryPoint& entry = entry_points[index];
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
  Function function;
  Word (*invoker)(const Call&);
  std::array<void*, kPerName> wrappers;
};

// Empty if the function is not watched.
std::span<EntryPoint> entry_points_named(std::string_view name) {
  static const std::array<EntryDescription, static_cast<std::size_t>(Slot::kCount)> kDescriptions{{
#define PARAMETERS(name, parameters)
#define ENTRY(name, function, ...)                    \
  {Function::function, Wrappers<__VA_ARGS__>::invoke, \
   Wrappers<__VA_ARGS__>::wrappers<Slot::name>(std::make_index_sequence<kPerName>())},
#include "gl_entries.def"
  }};
  // Never destroyed: programs call OpenGL from their exit handlers.
  static const auto* const kByName = [] {
    auto* by_name = new std::unordered_map<std::string_view, EntryPoint*>();
    EntryPoint* next = entry_points = std::allocator<EntryPoint>().allocate(kDescriptions.size() * kPerName);
    for (std::size_t slot = 0; slot < kDescriptions.size(); ++slot) {
      const EntryDescription& each = kDescriptions.at(slot);
      (*by_name)[kEntryNames.at(slot)] = next;
      for (void* wrapper : each.wrappers) new (next++) EntryPoint{each.function, each.invoker, wrapper};
    }
    return by_name;
  }();
  const auto found = kByName->find(name);
  return found != kByName->end() ? std::span(found->second, kPerName) : std::span<EntryPoint>();
}

}  // namespace

void set_hooked_stack(LayerStack& stack) { hooked_stack = &stack; }

void note_libglvnd() { has_libglvnd = true; }

bool is_watched(std::string_view name) { return std::ranges::find(kEntryNames, name) != kEntryNames.end(); }

void* hook_for(const char* name, void* real) noexcept {
  if (name == nullptr || !native::is_function(real)) return real;
  void* given = real;
  runtime::catch_all([&] {
    const std::span<EntryPoint> entries = entry_points_named(name);
    if (std::ranges::find(entries, real, &EntryPoint::wrapper) != entries.end()) return;
    real = given = native::adapt(name, real);
    for (EntryPoint& entry : entries) {
      // Under libglvnd 1.6 a function has an address in each library, and all lead to the current context's
      // driver, so one wrapper serves for all.
      void* known = nullptr;
      if (entry.real.compare_exchange_strong(known, real) || known == real || has_libglvnd) {
        given = entry.wrapper;
        return;
      }
    }
    if (!entries.empty()) native::note_unwatched_address(name);
  });
  return given;
}

}  // namespace backstall::opengl
