add_folder(DEPENDS base platform)
