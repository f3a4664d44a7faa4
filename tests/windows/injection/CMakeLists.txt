# Programs that reach OpenCL.dll in each way, start children in each way, and show what they were started with.
add_test_program(entry entry.cpp children.cpp)
target_link_options(entry PRIVATE -municode)

add_test_library(calls-in-dllmain calls_in_dllmain.cpp)
target_link_libraries(calls-in-dllmain PRIVATE OpenCL::OpenCL)

add_library(count-platforms OBJECT count_platforms.cpp)
foreach(way IN ITEMS imports:OpenCL::OpenCL delays:OpenCL_delayed)
  string(REGEX MATCH "([a-z]+):(.*)" way ${way})
  add_test_program(${CMAKE_MATCH_1}-opencl)
  target_link_libraries(${CMAKE_MATCH_1}-opencl PRIVATE count-platforms ${CMAKE_MATCH_2})
endforeach()
add_test_program(imports-dll)
target_link_libraries(imports-dll PRIVATE count-platforms OpenCL::OpenCL calls-in-dllmain)
target_link_options(imports-dll PRIVATE LINKER:--undefined=platforms_in_dllmain)
