add_folder(DEPENDS base platform runtime runtime/python settings trace/format trace/writer)
