add_folder(DEPENDS base platform runtime settings trace/format trace/writer)
