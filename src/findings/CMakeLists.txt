add_folder(DEPENDS findings/advice model plan policies text)
add_subfolders()
