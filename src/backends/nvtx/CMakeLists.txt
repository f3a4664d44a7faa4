add_folder(DEPENDS platform runtime runtime/recorder)
add_subfolders()
