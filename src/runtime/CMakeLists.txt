add_folder(DEPENDS base platform settings trace/format)
add_subfolders()
