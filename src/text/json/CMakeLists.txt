add_folder(DEPENDS base text LIBRARIES nlohmann_json::nlohmann_json)
