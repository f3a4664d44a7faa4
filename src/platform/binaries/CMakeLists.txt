# A target of its own, so that the injected library does not bring these readers' libraries into the program.
file(GLOB sources CONFIGURE_DEPENDS ../${system}/binaries/*.cpp)
add_folder(DEPENDS platform LIBRARIES system_binary_readers SOURCES ${sources})
