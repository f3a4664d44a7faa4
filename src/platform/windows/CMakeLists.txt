# WaitOnAddress is in synchronization.
target_link_libraries(platform PUBLIC ntdll synchronization)
add_library(system_binary_readers INTERFACE)
target_link_libraries(system_binary_readers INTERFACE backtrace::backtrace dbghelp fmt::fmt)
add_subfolders()
