// The table of CUDA functions through which a layer calls the next one, and the way to intercept many at
// once.

#pragma once

#include "backends/cuda/api/cuda.hpp"
#include "backends/cuda/api/functions.hpp"
#include "base/entry.hpp"

namespace backstall::platform {
class Library;
}

namespace backstall::cuda::api {

using backstall::Entry;

inline constexpr const char* kDriverName = "libcuda.so.1";

// One way to reach CUDA: the driver, or a layer in front of it. No entry is null.
struct Table {
#define FUNCTION(name, operation, ...) Entry<CUresult(__VA_ARGS__)> name;
#define CALLED(name, ...) Entry<CUresult(__VA_ARGS__)> name;
#include "backends/cuda/api/functions.def"
};

// Functions that the driver lacks fail with CUDA_ERROR_NOT_SUPPORTED.
Table table_of(const platform::Library& driver);

template <Function F>
inline constexpr auto kMemberOf = nullptr;
#define FUNCTION(name, ...) \
  template <>               \
  inline constexpr auto kMemberOf<Function::name> = &Table::name;
#include "backends/cuda/api/functions.def"

template <Function F, class Layer, class... Arguments>
void intercept_entry(Entry<CUresult(Arguments...)>& entry, [[maybe_unused]] Layer& layer) {
  if constexpr (Layer::intercepts(F)) {
    const auto thunk = [](void* object, Arguments... arguments) -> CUresult {
      auto& self = *static_cast<Layer*>(object);
      return self.template call<F>(self.next().*kMemberOf<F>, arguments...);
    };
    entry = Entry<CUresult(Arguments...)>(thunk, &layer);
  }
}

// Routes through `layer` every function of `top` for which `Layer::intercepts(F)` holds. The layer handles
// them all in one template, `call<F>(next_entry, arguments...)`, and its `next()` is the table below it.
template <class Layer>
void intercept(Table& top, Layer& layer) {
#define FUNCTION(name, ...) intercept_entry<Function::name>(top.name, layer);
#include "backends/cuda/api/functions.def"
}

}  // namespace backstall::cuda::api
