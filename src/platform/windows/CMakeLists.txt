add_library(system_binary_readers INTERFACE)
target_link_libraries(system_binary_readers INTERFACE fmt::fmt)
add_subfolders()
