#include "backends/opengl/egl/error.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

namespace backstall::opengl::egl {
namespace {

constexpr int kEglSuccess = 0x3000;
// Khronos's registry has about 160.
constexpr std::size_t kMaxEglFunctions = 256;

constinit thread_local int kept_error = kEglSuccess;
std::atomic<int (*)()> real_get_error{nullptr};
std::array<std::atomic<void*>, kMaxEglFunctions> real_egl_functions{};

int get_egl_error() {
  const int kept = std::exchange(kept_error, kEglSuccess);
  const int error = real_get_error.load(std::memory_order_relaxed)();
  return error != kEglSuccess ? error : kept;
}

// All parameters of EGL's functions are integers or pointers, and none has more than nine. Passing on too
// many is harmless.
using Argument = std::uintptr_t;
template <std::size_t kSlot>
Argument drop_error_and_call(Argument a, Argument b, Argument c, Argument d, Argument e, Argument f,
                             Argument g, Argument h, Argument i) {
  kept_error = kEglSuccess;
  void* real = real_egl_functions[kSlot].load(std::memory_order_relaxed);
  return reinterpret_cast<decltype(&drop_error_and_call<kSlot>)>(real)(a, b, c, d, e, f, g, h, i);
}

constexpr auto kErrorDroppers = []<std::size_t... kSlots>(std::index_sequence<kSlots...>) {
  return std::array{&drop_error_and_call<kSlots>...};
}
(std::make_index_sequence<kMaxEglFunctions>());

}  // namespace

void* wrap_to_track_error(const char* name, void* real) {
  if (!std::string_view(name).starts_with("egl")) return real;
  if (std::string_view(name) == "eglGetError") {
    int (*none)() = nullptr;
    real_get_error.compare_exchange_strong(none, reinterpret_cast<int (*)()>(real));
    return reinterpret_cast<void*>(get_egl_error);
  }
  for (std::size_t slot = 0; slot < kMaxEglFunctions; ++slot) {
    void* known = nullptr;
    if (real_egl_functions.at(slot).compare_exchange_strong(known, real) || known == real)
      return reinterpret_cast<void*>(kErrorDroppers.at(slot));
  }
  return real;
}

int save_error() { return real_get_error != nullptr ? get_egl_error() : kEglSuccess; }

void restore_error(int error) {
  if (real_get_error == nullptr) return;
  // Discard any error of our own calls.
  get_egl_error();
  kept_error = error;
}

}  // namespace backstall::opengl::egl
