add_folder(DEPENDS findings/advice)
