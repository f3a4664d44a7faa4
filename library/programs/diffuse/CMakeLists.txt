find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)

add_folder(DEPENDS backends/opencl/api library/programs/common plan platform text text/json
           LIBRARIES backstall::backstall PNG::PNG TIFF::TIFF EXCEPT main.cpp)
embed_kernels(${folder_target} *.cl)
add_program(backstall-diffuse ${folder_target})
