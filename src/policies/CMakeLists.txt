add_folder(DEPENDS base calibration platform)
