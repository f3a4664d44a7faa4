#include "backends/opencl/recording/extensions.hpp"

#include "backends/opencl/recording/forced_profiling_layer.hpp"
#include "backends/opencl/recording/recorded_call.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::recording {
namespace {

// Each driver has its own function of a name, so a name needs several wrappers.
constexpr std::size_t kMaxDrivers = 4;

// All parameters of the provisional functions are words, and no draft has more than this.
// Passing on too many is harmless.
using Word = std::uintptr_t;
using AnyWords = cl_int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                            Word, Word, Word, Word, Word);

template <Function F, class Pointer>
struct Extension;

template <Function F, class Result, class... Arguments>
struct Extension<F, Result (*)(Arguments...)> {
  using Pointer = Result (*)(Arguments...);
  static inline std::array<std::atomic<void*>, kMaxDrivers> reals{};
  // Lets all drivers' wrappers share one instance of the recording code.
  static constinit thread_local inline Pointer chosen = nullptr;

  static Result into_driver(Arguments... arguments) {
    const runtime::DriverCallScope inside(api::id_of(F));
    if constexpr (F == Function::clCreateCommandQueueWithPropertiesKHR) {
      return create_profiled_queue(chosen, arguments...);
    } else {
      return chosen(arguments...);
    }
  }

  [[gnu::noinline]] static Result record(Arguments... arguments) {
    return recorded_call<F>(api::Entry<Result(Arguments...)>(into_driver), arguments...);
  }

  template <std::size_t kDriver>
  static Result wrapper(Arguments... arguments) {
    chosen = reinterpret_cast<Pointer>(reals[kDriver].load());
    return record(arguments...);
  }

  static void* wrap(void* real) {
    constexpr std::array<Pointer, kMaxDrivers> kWrappers{wrapper<0>, wrapper<1>, wrapper<2>, wrapper<3>};
    for (std::size_t i = 0; i < kMaxDrivers; ++i) {
      void* found = nullptr;
      if (reals.at(i).compare_exchange_strong(found, real) || found == real)
        return reinterpret_cast<void*>(kWrappers.at(i));
    }
    return real;
  }
};

struct KnownExtension {
  std::string_view name;
  void* (*wrap)(void*);
};

constexpr std::array kExtensions{
#define CORE(name, operation, parameters, version)
#define EXTENSION(name, operation) KnownExtension{#name, Extension<Function::name, decltype(&::name)>::wrap},
#define PROVISIONAL(name) KnownExtension{#name, Extension<Function::name, AnyWords>::wrap},
#include "backends/opencl/api/functions.def"
};

}  // namespace

void* wrap_extension(const char* name, void* real) {
  if (name == nullptr || real == nullptr) return real;
  const auto* known = std::ranges::find(kExtensions, std::string_view(name), &KnownExtension::name);
  return known != kExtensions.end() ? known->wrap(real) : real;
}

}  // namespace backstall::opencl::recording
