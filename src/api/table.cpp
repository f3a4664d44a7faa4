#include "api/table.hpp"

#include "api/arguments.hpp"
#include "os/library.hpp"

namespace backstall::api {
namespace {

template <class Result, class... Arguments>
Result unsupported([[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_INVALID_OPERATION;
  } else if constexpr (!std::is_void_v<Result>) {
    if (cl_int* error = argument<cl_int*>(arguments...)) *error = CL_INVALID_OPERATION;
    return nullptr;
  }
}

cl_int no_platforms(cl_uint /*room*/, cl_platform_id* /*platforms*/, cl_uint* count) {
  if (count != nullptr) *count = 0;
  return CL_PLATFORM_NOT_FOUND_KHR;
}

template <class Result, class... Arguments>
void assign(Result (*&entry)(Arguments...), void* address) {
  entry = address != nullptr ? reinterpret_cast<Result (*)(Arguments...)>(address)
                             : unsupported<Result, Arguments...>;
}

bool within(const Dispatch& dispatch, std::size_t entries, const void* entry) {
  return entry < reinterpret_cast<const std::byte*>(&dispatch) + entries * sizeof(void*);
}

template <class Pointer>
void* read_entry(const Pointer& entry, bool present) {
  return present ? reinterpret_cast<void*>(entry) : nullptr;
}

template <class Pointer, class Value>
void write_entry(Pointer& entry, Value value, bool present) {
  if (present) entry = reinterpret_cast<Pointer>(value);
}

}  // namespace

Table table_of(const os::Library& loader) {
  Table table{};
#define CORE(name, operation, parameters, version) assign(table.name, loader.symbol(#name));
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"
  if (!loader) table.clGetPlatformIDs = no_platforms;
  return table;
}

Table table_of(const Dispatch& dispatch, std::size_t entries) {
  Table table{};
#define CORE(name, operation, parameters, version) \
  assign(table.name, read_entry(dispatch.name, within(dispatch, entries, &dispatch.name)));
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"
  return table;
}

void copy_into(Dispatch& dispatch, std::size_t entries, const Table& table) {
#define CORE(name, operation, parameters, version) \
  write_entry(dispatch.name, table.name, within(dispatch, entries, &dispatch.name));
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "api/opencl_functions.def"
}

}  // namespace backstall::api
