add_folder(DEPENDS model platform text trace trace/format LIBRARIES ZLIB::ZLIB elf::elf pugixml::pugixml)
