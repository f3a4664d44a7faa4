# The zip, which works from any folder.

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION .)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION .)

# The licences of all that is linked in.
set(licences third-party-licences)
set(sources ${PROJECT_BINARY_DIR}/third_party/sources)
install(FILES third-party.txt DESTINATION ${licences} RENAME README.txt)
foreach(package elfutils fmtlib libzstd pugixml utf8proc)
  install(FILES ${sources}/${package}/debian/copyright DESTINATION ${licences} RENAME ${package}.txt)
endforeach()
foreach(package gcc-mingw-w64-base libcli11-dev libprotozero-dev libxxhash-dev libz-mingw-w64 mingw-w64-common
                nlohmann-json3-dev opencl-c-headers khronos-api)
  file(REAL_PATH /usr/share/doc/${package}/copyright copyright)
  install(FILES ${copyright} DESTINATION ${licences} RENAME ${package}.txt)
endforeach()
# libbacktrace has its licence only at the top of its files.
install(FILES ${sources}/gdb/libbacktrace/backtrace.h DESTINATION ${licences} RENAME libbacktrace.txt)
foreach(licence Apache-2.0 GPL-2 GPL-3 LGPL-3)
  install(FILES /usr/share/common-licenses/${licence} DESTINATION ${licences}/common-licenses)
endforeach()

set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME backstall-${PROJECT_VERSION}-windows-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
