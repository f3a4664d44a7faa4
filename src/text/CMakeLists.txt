add_folder(DEPENDS base platform LIBRARIES fmt::fmt utf8proc::utf8proc)
add_subfolders()
