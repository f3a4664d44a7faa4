add_folder(DEPENDS backends/opengl/api platform)
