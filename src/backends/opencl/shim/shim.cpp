// The OpenCL shim: a library that the program finds as libOpenCL.so, and that passes each call to the layer
// stack. Unlike OPENCL_LAYERS, this also works with a loader that ignores layers, such as the one in CUDA.

#include <atomic>
#include <tuple>

#include "backends/opencl/api/table.hpp"
#include "inject/linux/exports.hpp"

namespace backstall::opencl {
namespace {

std::atomic<const api::Table*> top{nullptr};

[[gnu::constructor]] void open_real_loader() { backstall_open_opencl(&top); }
[[gnu::destructor]] void close_real_loader() { backstall_close("libOpenCL.so.1"); }

[[gnu::noinline]] const api::Table& connect(const void* caller) noexcept {
  const api::Table* table = backstall_connect_opencl(&top, caller);
  top.store(table, std::memory_order_release);
  return *table;
}

[[gnu::always_inline]] inline const api::Table& top_of_stack(const void* caller) {
  const api::Table* table = top.load(std::memory_order_acquire);
  return table != nullptr ? *table : connect(caller);
}

template <class Pointer>
struct Signature;

template <class R, class... Arguments>
struct Signature<R (*)(Arguments...)> {
  using Result = R;
  template <std::size_t kPosition>
  using Parameter = std::tuple_element_t<kPosition, std::tuple<Arguments...>>;
};

}  // namespace
}  // namespace backstall::opencl

#define SIGNATURE(name) backstall::opencl::Signature<decltype(backstall::opencl::api::Table::name)::Pointer>
#define DECLARE(name, position) SIGNATURE(name)::Parameter<position> a##position
#define PASS(name, position) a##position
// clang-format off
#define EACH_0(use, name)
#define EACH_1(use, name) use(name, 0)
#define EACH_2(use, name) EACH_1(use, name), use(name, 1)
#define EACH_3(use, name) EACH_2(use, name), use(name, 2)
#define EACH_4(use, name) EACH_3(use, name), use(name, 3)
#define EACH_5(use, name) EACH_4(use, name), use(name, 4)
#define EACH_6(use, name) EACH_5(use, name), use(name, 5)
#define EACH_7(use, name) EACH_6(use, name), use(name, 6)
#define EACH_8(use, name) EACH_7(use, name), use(name, 7)
#define EACH_9(use, name) EACH_8(use, name), use(name, 8)
#define EACH_10(use, name) EACH_9(use, name), use(name, 9)
#define EACH_11(use, name) EACH_10(use, name), use(name, 10)
#define EACH_12(use, name) EACH_11(use, name), use(name, 11)
#define EACH_13(use, name) EACH_12(use, name), use(name, 12)
#define EACH_14(use, name) EACH_13(use, name), use(name, 13)
// clang-format on

#define CORE(name, operation, parameters, version)                                                           \
  extern "C" [[gnu::visibility("default")]] SIGNATURE(name)::Result name(EACH_##parameters(DECLARE, name)) { \
    return backstall::opencl::top_of_stack(__builtin_return_address(0)).name(EACH_##parameters(PASS, name)); \
  }
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
