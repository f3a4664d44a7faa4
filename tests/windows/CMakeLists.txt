# The programs that the tests under Wine run. Each area has a folder of its own.
add_subdirectory(../driver/windows driver)
add_subfolders()
