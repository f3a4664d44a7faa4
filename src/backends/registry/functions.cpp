#include "backends/registry/functions.hpp"

#include "backends/cuda/api/functions.hpp"
#include "backends/cuda/description/description.hpp"
#include "backends/opencl/api/functions.hpp"
#include "backends/opencl/description/description.hpp"
#include "backends/opengl/api/functions.hpp"
#include "backends/opengl/description/description.hpp"

namespace backstall::backends {

static_assert(opencl::api::kApiId < opengl::api::kApiId && opengl::api::kApiId < cuda::api::kApiId);
static_assert(opencl::api::kFirstId + opencl::api::kFunctionCount <= opengl::api::kFirstId);
static_assert(opengl::api::kFirstId + opengl::api::kFunctionCount <= cuda::api::kFirstId);
static_assert(cuda::api::kFirstId + cuda::api::kFunctionCount <= trace::kMaxFunctions);

const trace::FunctionTable& function_table() {
  static const trace::FunctionTable kTable = [] {
    trace::FunctionTable table;
    opencl::describe_api(table);
    opengl::describe_api(table);
    cuda::describe_api(table);
    return table;
  }();
  return kTable;
}

}  // namespace backstall::backends
