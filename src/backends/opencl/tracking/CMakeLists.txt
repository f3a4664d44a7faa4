add_folder(DEPENDS backends/opencl/api platform runtime runtime/objects settings)
