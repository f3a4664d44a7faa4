set(folder ${PROJECT_BINARY_DIR}/bin/tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${folder})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${folder})
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
add_custom_target(tests)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  add_dependencies(tests ${name})
endfunction()

function(add_test_library name source)
  add_library(${name} SHARED ${source})
  add_dependencies(tests ${name})
endfunction()

file(GLOB scenario_sources CONFIGURE_DEPENDS programs/*_scenarios.cpp programs/${system}/*_scenarios.cpp)
add_library(scenario_support STATIC programs/scenario_io.cpp programs/${system}/process_probes.cpp)
add_test_program(scenarios programs/scenario_main.cpp programs/process_state.cpp programs/random_program.cpp
                 ${scenario_sources})
target_link_libraries(scenarios PRIVATE scenario_support example_support)

if(WIN32)
  add_subdirectory(windows)
  return()
endif()

add_test_library(test-driver driver/test_driver.cpp)
target_link_options(test-driver PRIVATE LINKER:-z,nodelete)
add_test_library(user-layer driver/user_layer.cpp)

# One under the usual name, and one under a name of its own, as in a Python wheel.
foreach(name OpenCL OpenCL-bundled)
  add_test_library(old-${name} driver/old_loader.cpp)
  target_compile_definitions(old-${name} PRIVATE SYSTEM_LOADER="${OpenCL_LIBRARY}")
  set_target_properties(old-${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/old-${name})
endforeach()

add_test_program(open-loader programs/list_platforms.cpp)
function(add_linking_program name loader tags)
  add_test_program(${name} programs/list_platforms.cpp)
  target_compile_definitions(${name} PRIVATE LINKS_ITS_LOADER)
  target_link_libraries(${name} PRIVATE ${loader})
  target_link_options(${name} PRIVATE LINKER:${tags})
endfunction()
add_linking_program(link-by-runpath old-OpenCL --enable-new-dtags)
add_linking_program(link-by-rpath old-OpenCL --disable-new-dtags)
add_linking_program(link-renamed old-OpenCL-bundled --enable-new-dtags)

add_test_program(thin-wrapper programs/thin_wrapper.cpp)
target_compile_options(thin-wrapper PRIVATE -g)
target_link_libraries(thin-wrapper PRIVATE OpenCL::OpenCL)

# add_unit_tests(name folder...) makes the program NAME-tests of this folder's files, linked with those folders.
function(add_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  targets_of_folders(folders ${ARGN})
  add_test_program(${name}-tests ${sources})
  target_link_libraries(${name}-tests PRIVATE ${folders} GTest::gtest_main)
  target_include_directories(${name}-tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME unit_${name} COMMAND ${name}-tests)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT BACKSTALL_BIN=${PROJECT_BINARY_DIR}/bin)
endforeach()
# These judge how much of a core a thread uses, so they need the machine to themselves.
set_tests_properties(test_commands test_cuda_commands test_cuda_findings test_findings test_fixes test_install test_opengl test_page
                     test_reports PROPERTIES RUN_SERIAL ON)

add_subfolders()
