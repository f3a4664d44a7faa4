// Reaches from a DLL under Wine to Linux, its host, for what Wine's opencl.dll does not pass on.

#pragma once

#include "tests/driver/test_driver.hpp"
#include "tests/driver/windows/system_call.hpp"

namespace test_driver {

// Calls a function of a Linux library, which has another calling convention.
template <class Result, class... Parameters>
[[gnu::noinline]] Result call_host(Result (*function)(Parameters...),
                                   std::type_identity_t<Parameters>... arguments) {
  using HostFunction = Result(__attribute__((sysv_abi))*)(Parameters...);
  return reinterpret_cast<HostFunction>(reinterpret_cast<void (*)()>(function))(arguments...);
}

// PoCL's dispatch table, to which each of its objects points. Its functions need call_host.
inline const cl_icd_dispatch* host_pocl = nullptr;

// Replaces the functions in `table` that take a callback.
void add_callbacks(cl_icd_dispatch& table);

}  // namespace test_driver
