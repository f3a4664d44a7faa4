# The headers here are portable. Each system has a folder that implements them.
add_folder(DEPENDS base)
# What must be inlined is in headers called native_*.hpp, which every system provides.
target_include_directories(platform PUBLIC ${system}/inline)
# The programs that the launcher needs beside it on this system.
add_custom_target(platform_programs)
add_subdirectory(${system})
add_subdirectory(binaries)
