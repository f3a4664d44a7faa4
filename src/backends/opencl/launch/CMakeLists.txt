add_folder(DEPENDS platform settings)
add_subfolders()
