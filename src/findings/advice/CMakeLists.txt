add_folder(DEPENDS text)
