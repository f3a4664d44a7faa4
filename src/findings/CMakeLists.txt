add_folder(DEPENDS model plan policies text)
