# libFuzzer comes with clang, so the parsers are compiled again with that, whatever compiles the rest.
set(FUZZ_OPTIMISATION -O0 CACHE STRING "-O0 builds sooner, -O1 fuzzes faster")
find_program(fuzz_compiler clang++)
if(fuzz_compiler)
  execute_process(COMMAND ${fuzz_compiler} -print-resource-dir OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB fuzzer_runtime "${resources}/lib/*/libclang_rt.fuzzer*")
endif()
if(NOT fuzzer_runtime)
  message(STATUS "The parsers will not be fuzzed, as there is no clang++ with libFuzzer")
  return()
endif()

# For the linter.
add_library(fuzz-entry OBJECT parsers.cpp mutator.cpp)
target_link_libraries(fuzz-entry PRIVATE report)

set(fuzzer ${folder}/fuzz-parsers)
set(fuzz_flags -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
               -fno-sanitize-coverage=stack-depth,indirect-calls)
set(fuzz_objects "")

# Compiles the sources that match, as one unit.
function(add_fuzz_unit name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^[^/]")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"")
  list(JOIN sources "\n" text)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}\n")
  add_custom_command(OUTPUT ${name}.o DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp DEPFILE ${name}.d
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${fuzz_compiler} -std=c++20 ${FUZZ_OPTIMISATION} -w -gline-tables-only
            ${fuzz_flags} -D_GLIBCXX_ASSERTIONS -I${PROJECT_SOURCE_DIR}
            "-I$<JOIN:$<TARGET_PROPERTY:platform,INCLUDE_DIRECTORIES>,;-I>"
            -MD -MF ${name}.d -c ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp -o ${name}.o COMMAND_EXPAND_LISTS VERBATIM)
  set(fuzz_objects ${fuzz_objects} ${name}.o PARENT_SCOPE)
endfunction()

add_fuzz_unit(readers src/trace/*.cpp src/import/*.cpp ${PROJECT_BINARY_DIR}/src/trace/format1/functions.cpp)
add_fuzz_unit(analysis src/model/*.cpp src/findings/*.cpp src/backends/registry/advice/*.cpp)
add_fuzz_unit(reports src/report/*.cpp tests/fuzz/parsers.cpp)
add_fuzz_unit(others src/text/*.cpp src/calibration/*.cpp src/backends/opencl/calibration/hand_overs_text.cpp
              src/backends/opencl/fpga/source.cpp library/programs/common/text.cpp library/programs/common/files.cpp
              library/programs/diffuse/formats.cpp library/programs/diffuse/image.cpp library/programs/diffuse/pfm.cpp
              library/programs/diffuse/png.cpp library/programs/diffuse/tiff*.cpp library/programs/isosurface/volume*.cpp
              library/programs/isosurface/nrrd.cpp library/programs/isosurface/metaimage.cpp tests/fuzz/mutator.cpp)

# What the parsers call, but is not worth instrumenting.
set(plain_libraries page plan backends_registry backends_opencl_description backends_opengl_description
                    backends_opencl_api backends_opengl_api backends_opencl_advice backends_opengl_advice
                    backends_cuda_description backends_cuda_advice platform base)
list(TRANSFORM plain_libraries REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE plain_files)
add_custom_command(OUTPUT ${fuzzer} DEPENDS ${fuzz_objects} ${plain_libraries}
  COMMAND ${fuzz_compiler} ${fuzz_flags} -o ${fuzzer} ${fuzz_objects} ${plain_files}
          -lfmt -lzstd -lelf -lpugixml -lpng -ltiff -lz -lutf8proc -lstdc++ -lsupc++
  VERBATIM)
add_custom_target(fuzzer DEPENDS ${fuzzer})
add_dependencies(tests fuzzer)

add_test(NAME fuzz COMMAND Python3::Interpreter -m fuzz.fuzz WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
set_tests_properties(fuzz PROPERTIES ENVIRONMENT BACKSTALL_BIN=${PROJECT_BINARY_DIR}/bin)
