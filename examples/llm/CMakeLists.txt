add_executable(llm main.cpp)
target_link_libraries(llm PRIVATE rknn_text headers::cli11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
