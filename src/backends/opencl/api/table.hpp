// The table of OpenCL functions through which a layer calls the next one, and the way to intercept many at
// once.

#pragma once

#include <cstddef>

#include "backends/opencl/api/functions.hpp"
#include "backends/opencl/api/opencl.hpp"
#include "base/entry.hpp"

namespace backstall::platform {
class Library;
}

namespace backstall::opencl::api {

using backstall::Entry;

// One way to reach OpenCL: a loader, or a layer in front of one. No entry is null.
struct Table {
#define CORE(name, operation, parameters, version) Entry<decltype(::name)> name;
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
};

// A loader's dispatch table, with OpenCL 3.1's entry at its end whether or not the headers have that.
template <class Known>
struct DispatchUpTo31 : Known {
  void* clGetKernelSuggestedLocalWorkSize;
};
template <class Known>
requires requires(Known known) { known.clGetKernelSuggestedLocalWorkSize; }
struct DispatchUpTo31<Known> : Known {};
using Dispatch = DispatchUpTo31<cl_icd_dispatch>;

// Functions that the source lacks fail with CL_INVALID_OPERATION.
Table table_of(const platform::Library& loader);
Table table_of(const Dispatch& dispatch, std::size_t entries);

template <Function F>
inline constexpr auto kMemberOf = nullptr;
#define CORE(name, operation, parameters, version) \
  template <>                                      \
  inline constexpr auto kMemberOf<Function::name> = &Table::name;
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"

template <Function F, class Layer, class Result, class... Arguments>
void intercept_entry(Entry<Result(Arguments...)>& entry, [[maybe_unused]] Layer& layer) {
  if constexpr (Layer::intercepts(F)) {
    const auto thunk = [](void* object, Arguments... arguments) -> Result {
      auto& self = *static_cast<Layer*>(object);
      return self.template call<F>(self.next().*kMemberOf<F>, arguments...);
    };
    entry = Entry<Result(Arguments...)>(thunk, &layer);
  }
}

// Routes through `layer` every function of `top` for which `Layer::intercepts(F)` holds. The layer handles
// them all in one template, `call<F>(next_entry, arguments...)`, and its `next()` is the table below it.
template <class Layer>
void intercept(Table& top, Layer& layer) {
#define CORE(name, operation, parameters, version) intercept_entry<Function::name>(top.name, layer);
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
}

}  // namespace backstall::opencl::api
