add_folder(DEPENDS cli model platform settings trace trace/format LIBRARIES PkgConfig::elfutils)
