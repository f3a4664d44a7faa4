add_folder(DEPENDS backends/opengl/egl backends/opengl/state backends/opengl/wgl runtime)
target_include_directories(${folder_target} PRIVATE ${system})
