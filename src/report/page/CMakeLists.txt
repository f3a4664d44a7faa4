add_folder(DEPENDS page report)
