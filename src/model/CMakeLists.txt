# Only the static part of the C++ library has the demangler whose output can be limited. That part comes after the
# shared one, so that nothing else is taken from it.
add_folder(DEPENDS base calibration plan text trace trace/format LIBRARIES fmt::fmt stdc++ supc++)
