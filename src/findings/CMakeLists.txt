add_folder(DEPENDS base findings/advice model plan policies text)
add_subfolders()
