add_folder(DEPENDS backends/cuda/api platform policies runtime)
