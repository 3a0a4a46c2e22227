add_executable(llm attention.cpp decoder.cpp generate.cpp gguf.cpp llama.cpp
  main.cpp mapped_file.cpp matmul.cpp safe_text.cpp tensor.cpp
  tokenizer.cpp weight_matrix.cpp)
target_link_libraries(llm PRIVATE headers::cli11)
target_compile_definitions(llm PRIVATE _FILE_OFFSET_BITS=64)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(llm PRIVATE example_common)
