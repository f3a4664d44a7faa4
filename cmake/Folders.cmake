# Each folder of code is one target, which names the folders that it depends on.

include(CMakeDependentOption)

# A folder keeps what is particular to one system in a subfolder of this name: linux or windows.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
set(other_systems linux windows)
list(REMOVE_ITEM other_systems ${system})

# A folder's name is its include path, such as model or library/plan.
function(name_of_folder result path)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  string(REGEX REPLACE "^src/" "" name ${path})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Declares an option for a part that only Linux has. There it is on by default.
macro(linux_option option description)
  cmake_dependent_option(${option} "${description}" ON LINUX OFF)
endmacro()

# Declares such an option, without which a folder and those below it are not built. Each folder that depends on
# that folder gets the option as a macro, 0 or 1, to put around its calls.
function(optional_folder name option description)
  linux_option(${option} ${description})
  set(${option} ${${option}} PARENT_SCOPE)
  set(option_of_${name} ${option} PARENT_SCOPE)
  if(NOT ${option})
    set(folders_left_out ${folders_left_out} ${name} PARENT_SCOPE)
  endif()
endfunction()

# Defines each of these options as a macro for the target's sources.
function(define_option_macros target)
  foreach(option IN LISTS ARGN)
    target_compile_definitions(${target} PRIVATE ${option}=$<BOOL:${${option}}>)
  endforeach()
endfunction()

# Adds every folder below this one that has a CMakeLists.txt, except another system's.
function(add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH subfolder)
    name_of_folder(name ${subfolder})
    cmake_path(GET subfolder FILENAME last_name)
    if(NOT name IN_LIST folders_left_out AND NOT last_name IN_LIST other_systems)
      add_subdirectory(${subfolder})
    endif()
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
# Makes a static library of this folder's .cpp files and its system's, less EXCEPT and plus SOURCES. The target
# `layering` links each such library whole, against nothing but what it declares, so a call to any other folder fails to link.
# scripts/check_layering.py checks the same for includes, and that no two folders depend on each other.
function(add_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "DEPENDS;LIBRARIES;EXCEPT;SOURCES")
  name_of_folder(folder ${CMAKE_CURRENT_SOURCE_DIR})
  targets_of_folders(target ${folder})
  set(dependencies ${arg_DEPENDS})
  list(REMOVE_ITEM dependencies "" ${folders_left_out})
  targets_of_folders(dependencies ${dependencies})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp ${system}/*.cpp)
  list(REMOVE_ITEM sources "" ${arg_EXCEPT})
  list(APPEND sources ${arg_SOURCES})

  if(sources)
    add_library(${target} STATIC ${sources})
    set(scope PUBLIC)
    foreach(dependency IN LISTS arg_DEPENDS)
      define_option_macros(${target} ${option_of_${dependency}})
    endforeach()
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
