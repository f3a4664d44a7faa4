#pragma once

#include <cstddef>

#include "api/functions.hpp"
#include "api/opencl.hpp"

namespace backstall::os {
class Library;
}

namespace backstall::api {

// One way to reach OpenCL: a loader, or a link of the chain in front of one. No entry is null.
struct Table {
#define CORE(name, operation, parameters, version) decltype(&::name) name;
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"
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
Table table_of(const os::Library& loader);
Table table_of(const Dispatch& dispatch, std::size_t entries);

// Overwrites those of the first `entries` that a Table has.
void copy_into(Dispatch& dispatch, std::size_t entries, const Table& table);

template <Function F>
struct Entry;
#define CORE(name, operation, parameters, version) \
  template <>                                      \
  struct Entry<Function::name> {                   \
    static constexpr auto kMember = &Table::name;  \
  };
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"

// Gives `Link::call<F>(next, arguments...)` the signature of F.
template <class Link, Function F, class Result, class... Arguments>
Result call_through(Arguments... arguments) {
  return Link::template call<F>(Link::next.*Entry<F>::kMember, arguments...);
}

template <class Link, Function F, class Result, class... Arguments>
void wrap_entry(Result (*&entry)(Arguments...)) {
  if constexpr (Link::wraps(F)) entry = call_through<Link, F, Result, Arguments...>;
}

// Puts a link in front of `table`. The link has a Table `next`, says which functions it `wraps`, and
// handles those in one template, `call`.
template <class Link>
void wrap(Table& table) {
  Link::next = table;
#define CORE(name, operation, parameters, version) wrap_entry<Link, Function::name>(table.name);
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"
}

}  // namespace backstall::api
