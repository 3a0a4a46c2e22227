# Native and cross builds share this.
add_executable(old_programs ${CMAKE_CURRENT_LIST_DIR}/old_programs.c)
target_link_libraries(old_programs PRIVATE rknnrt)
set_target_properties(old_programs PROPERTIES LINKER_LANGUAGE CXX)  # For the sanitizers' flags.
add_test(NAME old_programs COMMAND old_programs ${PROJECT_SOURCE_DIR}/demo/fashion.rknn)
