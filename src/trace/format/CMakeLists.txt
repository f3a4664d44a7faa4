add_folder(DEPENDS base)
