#include "backends/opencl/api/table.hpp"

#include "backends/opencl/api/arguments.hpp"
#include "platform/library.hpp"

namespace backstall::opencl::api {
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
void assign(Entry<Result(Arguments...)>& entry, void* address) {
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

}  // namespace

Table table_of(const platform::Library& loader) {
  Table table{};
#define CORE(name, operation, parameters, version) assign(table.name, loader.symbol(#name));
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
  if (!loader) table.clGetPlatformIDs = no_platforms;
  return table;
}

Table table_of(const Dispatch& dispatch, std::size_t entries) {
  Table table{};
#define CORE(name, operation, parameters, version) \
  assign(table.name, read_entry(dispatch.name, within(dispatch, entries, &dispatch.name)));
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
  return table;
}

}  // namespace backstall::opencl::api
