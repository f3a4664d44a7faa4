#include "backends/cuda/hooks/hooks.hpp"

#include <algorithm>
#include <array>

#include "backends/cuda/api/streams.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda {
namespace {

const api::Table* top_table = nullptr;
const api::Table* bottom_table = nullptr;

CUstream per_thread_if_default(CUstream stream) { return stream != nullptr ? stream : CU_STREAM_PER_THREAD; }

template <api::Function F, class... Arguments>
struct Hooks {
  static CUresult plain(Arguments... arguments) {
    const api::Table* table = runtime::is_programs_own_call() ? top_table : bottom_table;
    return (table->*api::kMemberOf<F>)(arguments...);
  }

  // Naming the per-thread stream has the same effect as calling this form, so the layers need only one.
  static CUresult per_thread(Arguments... arguments) {
    if constexpr (F == api::Function::cuLaunchKernelEx) {
      const CUlaunchConfig*& given = api::nth<0>(arguments...);
      CUlaunchConfig config = given != nullptr ? *given : CUlaunchConfig{};
      config.hStream = per_thread_if_default(config.hStream);
      if (given != nullptr) given = &config;
      return plain(arguments...);
    } else if constexpr (F == api::Function::cuGraphInstantiateWithParams) {
      CUDA_GRAPH_INSTANTIATE_PARAMS* given = api::nth<2>(arguments...);
      if (given == nullptr || given->hUploadStream != nullptr) return plain(arguments...);
      given->hUploadStream = CU_STREAM_PER_THREAD;
      const CUresult result = plain(arguments...);
      given->hUploadStream = nullptr;
      return result;
    } else {
      static_assert(api::kHas<CUstream, Arguments...>);
      api::replace(per_thread_if_default(api::argument<CUstream>(arguments...)), arguments...);
      return plain(arguments...);
    }
  }
};

template <api::Function F, class... Arguments>
Hooks<F, Arguments...> hooks_of(api::Entry<CUresult(Arguments...)> api::Table::*member);

struct Hook {
  std::string_view name;
  void* address;
};

}  // namespace

void set_hooked_tables(const api::Table& top, const api::Table& bottom) {
  top_table = &top;
  bottom_table = &bottom;
}

void* hook_for(std::string_view exported_name) {
#define HOOK(name, form) \
  reinterpret_cast<void*>(decltype(hooks_of<api::Function::name>(&api::Table::name))::form)
  static const auto kHooks = std::to_array<Hook>({
#define FUNCTION(name, ...) {#name, HOOK(name, plain)},
#define PER_THREAD(name) {#name "_ptsz", HOOK(name, per_thread)},
#include "backends/cuda/api/functions.def"
  });
#undef HOOK
  const auto* found = std::ranges::find(kHooks, exported_name, &Hook::name);
  return found != kHooks.end() ? found->address : nullptr;
}

}  // namespace backstall::cuda
