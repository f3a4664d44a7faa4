# WaitOnAddress is in synchronization.
target_link_libraries(platform PUBLIC ntdll synchronization)
# See path_encoding.cpp.
set(narrow_to_wide _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
target_link_options(platform INTERFACE LINKER:--wrap=${narrow_to_wide},--undefined=__wrap_${narrow_to_wide})
add_library(system_binary_readers INTERFACE)
target_link_libraries(system_binary_readers INTERFACE backtrace::backtrace dbghelp fmt::fmt)
add_subfolders()
