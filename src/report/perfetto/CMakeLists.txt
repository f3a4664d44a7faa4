find_path(protozero_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
add_folder(DEPENDS findings report text)
target_include_directories(${folder_target} SYSTEM PRIVATE ${protozero_INCLUDE_DIR})
