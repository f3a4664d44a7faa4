# Writes the linker script that gives the shim's functions the symbol versions of a real loader.
function(write_version_script description output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${description})
  set(script "")
  foreach(version 1_0 1_1 1_2 2_0 2_1 2_2 3_0 3_1)
    file(STRINGS ${description} names REGEX "^CORE\\(.*, ${version}\\)$")
    list(TRANSFORM names REPLACE "^CORE\\(([A-Za-z0-9]+),.*" "\\1")
    string(REPLACE "_" "." number ${version})
    string(APPEND script "OPENCL_${number} { global: ${names}; };\n")
  endforeach()
  # The linker refuses to start a program that needs a version which the shim lacks, even though the real
  # loader has it. With these, a newer loader's own functions can still be bound at their first call.
  foreach(number 3.2 3.3 3.4 3.5 4.0 4.1 4.2 4.3)
    string(APPEND script "OPENCL_${number} { };\n")
  endforeach()
  string(APPEND script "BACKSTALL { local: *; };\n")
  file(CONFIGURE OUTPUT ${output} CONTENT "${script}")
endfunction()
