add_folder(DEPENDS model platform text trace/format LIBRARIES PkgConfig::elfutils pugixml::pugixml)
