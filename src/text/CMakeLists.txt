add_folder(DEPENDS base platform LIBRARIES fmt::fmt ICU::uc)
add_subfolders()
