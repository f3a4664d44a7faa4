add_unit_tests(opengl backends/opengl/egl backends/opengl/fixes backends/opengl/recording)
