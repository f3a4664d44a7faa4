# Other people's libraries, for Windows. Few of them are packaged for MinGW, so the rest come from the headers of
# the Linux packages, or are compiled from the distribution's sources.

set(sources ${CMAKE_CURRENT_BINARY_DIR}/sources)
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-sources ${sources} elfutils fmtlib gdb libzstd pugixml utf8proc
                COMMAND_ERROR_IS_FATAL ANY)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_compile_options(-w)

# Headers that suit any system. They are linked one by one, as Linux's C library is in the same folder.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
foreach(name CL CLI EGL GL KHR nlohmann protozero xxhash.h)
  find_file(headers_of_${name} ${name} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${headers_of_${name}} ${CMAKE_CURRENT_BINARY_DIR}/include/${name} SYMBOLIC)
endforeach()
add_library(CLI11::CLI11 INTERFACE IMPORTED GLOBAL)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED GLOBAL)

set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED GLOBAL)

# add_source_library(name folder-of-headers source...) makes the target name::name.
function(add_source_library name headers)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${headers})
  add_library(${name}::${name} ALIAS ${name})
endfunction()

add_source_library(fmt ${sources}/fmtlib/include ${sources}/fmtlib/src/format.cc)
add_source_library(pugixml ${sources}/pugixml/src ${sources}/pugixml/src/pugixml.cpp)

set(zstd ${sources}/libzstd/lib)
file(GLOB zstd_sources ${zstd}/common/*.c ${zstd}/compress/*.c ${zstd}/decompress/*.c)
add_source_library(zstd ${zstd} ${zstd_sources})
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_NO_TRACE DYNAMIC_BMI2=0)
target_compile_options(zstd PRIVATE -O1)

# libbacktrace has no package of its own, and GDB's source is the smallest that has it. The functions of its
# posix.c are in platform/windows/binaries/dwarf_reader.cpp.
set(backtrace_sources alloc.c dwarf.c fileline.c pecoff.c read.c sort.c state.c)
list(TRANSFORM backtrace_sources PREPEND ${sources}/gdb/libbacktrace/)
add_source_library(backtrace ${sources}/gdb/libbacktrace ${backtrace_sources})
file(CONFIGURE OUTPUT backtrace/config.h CONTENT "#define _FILE_OFFSET_BITS 64\n#define HAVE_DECL_STRNLEN 1\n")
file(CONFIGURE OUTPUT backtrace/backtrace-supported.h CONTENT "")
target_include_directories(backtrace PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/backtrace ${sources}/gdb/include)

add_source_library(utf8proc ${sources}/utf8proc ${sources}/utf8proc/utf8proc.c)
target_compile_definitions(utf8proc PUBLIC UTF8PROC_STATIC)

# The part of libelf that finds sections. libelf_config.h stands in for the headers that MinGW lacks.
set(elf_sources elf_begin elf_end elf_error elf_getscn elf_getshdrnum elf_memory elf_next elf_nextscn elf_readall
                elf_version elf32_getshdr elf64_getshdr gelf_fsize gelf_getehdr gelf_getshdr gelf_xlate)
list(TRANSFORM elf_sources REPLACE ".+" "${sources}/elfutils/libelf/\\0.c")
add_source_library(elf ${sources}/elfutils/libelf ${elf_sources})
foreach(header config.h byteswap.h endian.h libintl.h sys/mman.h)
  file(CONFIGURE OUTPUT libelf/${header} CONTENT "#include <libelf_config.h>\n")
endforeach()
find_file(archive_header ar.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(CREATE_LINK ${archive_header} ${CMAKE_CURRENT_BINARY_DIR}/libelf/ar.h SYMBOLIC)
target_include_directories(elf PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/libelf ${sources}/elfutils/lib)
target_compile_definitions(elf PRIVATE HAVE_CONFIG_H PUBLIC uid_t=unsigned gid_t=unsigned)

# Import libraries for OpenCL.dll: OpenCL::OpenCL binds at start-up, and OpenCL_delayed at the first call.
set(functions ${PROJECT_SOURCE_DIR}/src/backends/opencl/api/functions.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${functions})
file(STRINGS ${functions} names REGEX "^CORE\\(")
list(TRANSFORM names REPLACE "^CORE\\(([A-Za-z0-9]+),.*" "\\1")
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT OpenCL.def CONTENT "LIBRARY OpenCL.dll\nEXPORTS\n${names}\n")

function(add_import_library name dlltool_option)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a)
  add_custom_command(OUTPUT ${library} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/OpenCL.def
                     COMMAND ${CMAKE_DLLTOOL} --input-def OpenCL.def ${dlltool_option} lib${name}.a)
  add_library(${name} INTERFACE ${library})
  target_link_libraries(${name} INTERFACE ${library})
endfunction()
add_import_library(OpenCL_imported --output-lib)
add_import_library(OpenCL_delayed --output-delaylib)
add_library(OpenCL::OpenCL ALIAS OpenCL_imported)
# The linker takes the tables of a delayed import for unused, and would drop them.
target_link_options(OpenCL_delayed INTERFACE LINKER:--no-gc-sections)
