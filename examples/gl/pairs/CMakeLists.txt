file(GLOB pairs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gl-*.cpp)
add_example_pairs(main.cpp gl_example_support ${pairs})
