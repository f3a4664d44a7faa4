#include "backends/opencl/recording/extensions.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "backends/opencl/recording/recorded_call.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::recording {
namespace {

// Each driver has its own function of a name, so a name needs several wrappers.
constexpr std::size_t kMaxDrivers = 4;

std::atomic<Recorder*> extension_recorder{nullptr};
std::atomic<ForcedProfilingLayer*> extension_profiling{nullptr};

// The signatures of provisional extensions change between drafts. All their parameters fit into a word, no
// draft has more than these, and passing on too many is harmless.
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
      return extension_profiling.load()->create_profiled_queue(chosen, arguments...);
    } else {
      return chosen(arguments...);
    }
  }

  [[gnu::noinline]] static Result record(Arguments... arguments) {
    return recorded_call<F>(*extension_recorder.load(), api::Entry<Result(Arguments...)>(into_driver),
                            arguments...);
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

void* wrap_extension(Recorder& recorder, ForcedProfilingLayer& forced_profiling, const char* name,
                     void* real) {
  if (name == nullptr || real == nullptr) return real;
  extension_recorder = &recorder;
  extension_profiling = &forced_profiling;
  const auto* known = std::ranges::find(kExtensions, std::string_view(name), &KnownExtension::name);
  return known != kExtensions.end() ? known->wrap(real) : real;
}

}  // namespace backstall::opencl::recording
