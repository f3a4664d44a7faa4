// Finds the queue, the wait list, the memory objects and so on among the arguments of any OpenCL function.

#pragma once

#include <span>
#include <tuple>
#include <type_traits>

#include "backends/opencl/api/functions.hpp"
#include "backends/opencl/api/opencl.hpp"
#include "base/arguments.hpp"
#include "base/entry.hpp"

// OpenCL's signatures are regular enough that a parameter's type tells its meaning. Nothing here reads
// through a pointer: that is safe only once the driver has accepted the call.
namespace backstall::opencl::api {

using namespace backstall::parameters;

// A list that is passed as a count and a pointer.
template <class T>
struct List {
  cl_uint count = 0;
  const T* items = nullptr;

  [[nodiscard]] bool well_formed() const { return (count == 0) == (items == nullptr); }
  [[nodiscard]] std::span<const T> span() const { return {items, items != nullptr ? count : 0}; }
};

template <class T, class... Arguments>
List<T> list_of([[maybe_unused]] Arguments... arguments) {
  constexpr std::size_t kPosition = position_of<const T*, Arguments...>();
  if constexpr (kPosition > 0 && kPosition < sizeof...(Arguments)) {
    if constexpr (std::is_same_v<std::decay_t<decltype(nth<kPosition - 1>(arguments...))>, cl_uint>) {
      return {nth<kPosition - 1>(arguments...), nth<kPosition>(arguments...)};
    }
  }
  return {};
}

constexpr bool can_block(Operation operation) {
  return operation == Operation::kTransfer || operation == Operation::kMap ||
         operation == Operation::kPointerCopy;
}

// In calls that can block, the flag is the first cl_bool.
template <Function F, class... Arguments>
constexpr bool is_blocking(Arguments... arguments) {
  return can_block(operation_of(F)) && argument<cl_bool>(arguments...) != CL_FALSE;
}

// What a call returned, and its error code, whichever way that came back.
template <class Result>
struct Returned {
  Result value;
  cl_int status;
  [[nodiscard]] Result get() const { return value; }
};

template <>
struct Returned<void> {
  cl_int status;
  void get() const {}
};

template <class Result, class... Arguments>
[[gnu::always_inline]] inline Returned<Result> invoke(const Entry<Result(Arguments...)>& function,
                                                      std::type_identity_t<Arguments>... arguments) {
  if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    return {CL_SUCCESS};
  } else if constexpr (std::is_same_v<Result, cl_int>) {
    const cl_int status = function(arguments...);
    return {status, status};
  } else {
    cl_int own_status = CL_SUCCESS;
    cl_int* status = argument<cl_int*>(arguments...);
    if (status == nullptr) status = &own_status;
    replace(status, arguments...);
    const Result value = function(arguments...);
    // Some drivers leave the code unwritten on success. Only a failed clLinkProgram returns an object.
    constexpr bool kLinks = kHas<const cl_program*, Arguments...>;
    return {value, value != nullptr && !kLinks ? CL_SUCCESS : *status};
  }
}

// The memory objects among a command's arguments, apart from a kernel's.
struct MemoryArguments {
  cl_mem first = nullptr;
  cl_mem second = nullptr;
  List<cl_mem> listed;

  template <class Visitor>
  void for_each(Visitor&& visit) const {
    if (first != nullptr) visit(first);
    if (second != nullptr) visit(second);
    for (cl_mem memory : listed.span()) visit(memory);
  }
};

template <class... Arguments>
MemoryArguments memory_arguments(Arguments... arguments) {
  MemoryArguments found{.listed = list_of<cl_mem>(arguments...)};
  constexpr std::size_t kFirst = position_of<cl_mem, Arguments...>();
  found.first = argument<cl_mem>(arguments...);
  // Copies name their source and destination side by side.
  if constexpr (kFirst + 1 < sizeof...(Arguments))
    found.second = argument<cl_mem>(nth<kFirst + 1>(arguments...));
  return found;
}

// The queue that a command goes to; null if it is a command buffer's own.
template <class... Arguments>
cl_command_queue queue_of(Arguments... arguments) {
  return argument<cl_command_queue>(arguments...);
}

}  // namespace backstall::opencl::api
