# With line tables, so that findings can point into them.
add_library(example_support STATIC support/session.cpp support/${system}/clocks.cpp)
target_compile_options(example_support PUBLIC -g1)
target_include_directories(example_support PUBLIC .)
target_link_libraries(example_support PUBLIC OpenCL::OpenCL)

add_executable(backstall-demo demo.cpp)
target_link_libraries(backstall-demo PRIVATE example_support)

# Makes NAME-wasteful and NAME-improved of each further argument NAME.cpp.
function(add_example_pairs main support)
  set(variants wasteful improved)
  foreach(variant IN LISTS variants)
    add_library(${support}-${variant} OBJECT ${main})
    target_compile_definitions(${support}-${variant} PRIVATE EXAMPLE_VARIANT=${variant})
    target_link_libraries(${support}-${variant} PUBLIC ${support})
  endforeach()
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    add_library(${name} OBJECT ${source})
    target_link_libraries(${name} PUBLIC ${support})
    foreach(variant IN LISTS variants)
      add_executable(${name}-${variant})
      target_link_libraries(${name}-${variant} PRIVATE ${name} ${support}-${variant})
      set_target_properties(${name}-${variant} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
    endforeach()
  endforeach()
endfunction()

file(GLOB pairs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM pairs demo.cpp)
add_example_pairs(support/pair_main.cpp example_support ${pairs})

add_subfolders()
