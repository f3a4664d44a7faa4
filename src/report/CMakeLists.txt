add_folder(DEPENDS text/json findings model policies text trace)
add_subfolders()
