add_folder(DEPENDS platform trace/format)
