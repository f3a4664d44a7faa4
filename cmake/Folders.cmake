# Each folder of code is one target, which names the folders that it depends on.

# Adds every folder below this one that has a CMakeLists.txt.
function(add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH subfolder)
    add_subdirectory(${subfolder})
  endforeach()
endfunction()

# The target of a folder is its include path with underscores: backends/opencl/api is backends_opencl_api.
function(targets_of_folders result)
  list(TRANSFORM ARGN REPLACE "/" "_")
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()

add_custom_target(layering)

# add_folder([DEPENDS folder...] [LIBRARIES library...] [EXCEPT file...] [SOURCES file...])
#
# Makes a static library of this folder's .cpp files, less EXCEPT and plus SOURCES. The target `layering` links
# each such library whole, against nothing but what it declares, so a call to any other folder fails to link.
# scripts/check_layering.py checks the same for includes, and that no two folders depend on each other.
function(add_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "DEPENDS;LIBRARIES;EXCEPT;SOURCES")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
  string(REGEX REPLACE "^src/" "" folder ${folder})
  targets_of_folders(target ${folder})
  targets_of_folders(dependencies ${arg_DEPENDS})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources "" ${arg_EXCEPT})
  list(APPEND sources ${arg_SOURCES})

  if(sources)
    add_library(${target} STATIC ${sources})
    set(scope PUBLIC)
    add_library(${target}_alone MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${target}>)
    target_link_libraries(${target}_alone PRIVATE ${dependencies} ${arg_LIBRARIES})
    target_link_options(${target}_alone PRIVATE LINKER:--no-undefined,--no-gc-sections)
    set_target_properties(${target}_alone PROPERTIES LINKER_LANGUAGE CXX)
    add_dependencies(layering ${target}_alone)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_link_libraries(${target} ${scope} ${dependencies} ${arg_LIBRARIES})
  set(folder_target ${target} PARENT_SCOPE)
endfunction()
