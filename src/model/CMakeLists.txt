add_folder(DEPENDS base calibration plan text trace trace/format LIBRARIES fmt::fmt)
