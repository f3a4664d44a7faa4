# Puts the page's files into the program as they are, so that building it needs no JavaScript tools.
file(GLOB page_files CONFIGURE_DEPENDS *.html *.css *.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(entries "")
foreach(path IN LISTS page_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "    {\"${name}\", R\"page(${text})page\"},\n")
endforeach()
configure_file(files.cpp.in files.cpp @ONLY)

add_folder(SOURCES ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
