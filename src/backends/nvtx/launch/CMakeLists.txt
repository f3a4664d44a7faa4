add_folder(DEPENDS platform settings)
