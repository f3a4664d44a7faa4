add_folder(DEPENDS report text)
