add_folder(DEPENDS runtime trace/format)
