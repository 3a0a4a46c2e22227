# Native and cross builds share this program.
add_executable(matmul_properties ${CMAKE_CURRENT_LIST_DIR}/properties.cpp)
target_link_libraries(matmul_properties PRIVATE rknnrt outcrop_internal)
target_compile_options(matmul_properties PRIVATE -O1)
