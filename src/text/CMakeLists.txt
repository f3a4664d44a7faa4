add_folder(DEPENDS base platform LIBRARIES fmt::fmt)
add_subfolders()
