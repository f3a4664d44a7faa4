add_folder(DEPENDS base platform trace/format)
