#include "backends/registry/advice/tables.hpp"

#include <array>

#include "backends/cuda/advice/advice.hpp"
#include "backends/opencl/advice/advice.hpp"
#include "backends/opengl/advice/advice.hpp"

namespace backstall::backends {

findings::AdviceTables advice_tables() {
  static const std::array kTables{opencl::advice_table(), opengl::advice_table(), cuda::advice_table()};
  return kTables;
}

}  // namespace backstall::backends
