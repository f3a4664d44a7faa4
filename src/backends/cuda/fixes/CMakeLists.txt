add_subfolders()
