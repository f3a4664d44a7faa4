#include "backends/cuda/api/table.hpp"

#include "platform/library.hpp"

namespace backstall::cuda::api {
namespace {

template <class... Arguments>
CUresult unsupported(Arguments... /*arguments*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

template <class... Arguments>
void assign(Entry<CUresult(Arguments...)>& entry, void* address) {
  entry =
      address != nullptr ? reinterpret_cast<CUresult (*)(Arguments...)>(address) : unsupported<Arguments...>;
}

}  // namespace

Table table_of(const platform::Library& driver) {
  Table table{};
#define FUNCTION(name, ...) assign(table.name, driver.symbol(#name));
#define CALLED FUNCTION
#include "backends/cuda/api/functions.def"
  return table;
}

}  // namespace backstall::cuda::api
