add_folder(DEPENDS backends/cuda/api platform platform/binaries settings)
