#include "backends/opencl/api/entry_points.hpp"

namespace backstall::opencl::api {
namespace {

const Table* entry_point_table = nullptr;

template <Function F, class Result, class... Arguments>
Result forward_to_table(Arguments... arguments) {
  return (entry_point_table->*kMemberOf<F>)(arguments...);
}

template <Function F, class Result, class... Arguments>
void* entry_point_of(Entry<Result(Arguments...)> Table::*member) {
  // Where no layer object is in the way, the caller can have the function itself.
  auto* function = (entry_point_table->*member).plain_function();
  return reinterpret_cast<void*>(function != nullptr ? function : forward_to_table<F, Result, Arguments...>);
}

template <class Pointer>
void write_entry(Dispatch& dispatch, std::size_t entries, Pointer& entry, Function function) {
  const void* end = reinterpret_cast<const std::byte*>(&dispatch) + entries * sizeof(void*);
  if (&entry < end) entry = reinterpret_cast<Pointer>(entry_point(function));
}

}  // namespace

void set_entry_point_table(const Table& top) { entry_point_table = &top; }

void* entry_point(Function function) {
  switch (function) {
#define CORE(name, operation, parameters, version) \
  case Function::name:                             \
    return entry_point_of<Function::name>(&Table::name);
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
    default: return nullptr;
  }
}

void copy_entry_points(Dispatch& dispatch, std::size_t entries) {
#define CORE(name, operation, parameters, version) \
  write_entry(dispatch, entries, dispatch.name, Function::name);
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
}

}  // namespace backstall::opencl::api
