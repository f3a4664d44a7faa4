add_folder(DEPENDS platform trace/format trace/format1 LIBRARIES nlohmann_json::nlohmann_json zstd::zstd fmt::fmt)
add_subfolders()
