# The programs that the tests under Wine run. Each area has a folder of its own.
add_subfolders()
