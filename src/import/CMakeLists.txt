add_folder(DEPENDS model platform text trace/format LIBRARIES pugixml::pugixml)
