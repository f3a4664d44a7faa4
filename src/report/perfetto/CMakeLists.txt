add_folder(DEPENDS findings report text)
