add_folder(DEPENDS platform)
