# The headers here are portable. Each system has a folder that implements them.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
file(GLOB sources CONFIGURE_DEPENDS ${system}/*.cpp)
add_folder(DEPENDS base SOURCES ${sources})
add_subdirectory(${system})
