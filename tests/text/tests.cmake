# The text library's tests. This runs in the scope of tests/CMakeLists.txt.
set(gguf_tools ${PROJECT_SOURCE_DIR}/tools/gguf)
set(text_model ${PROJECT_BINARY_DIR}/tests/small.gguf)
set(text_shard ${PROJECT_BINARY_DIR}/tests/small-00001-of-00003.gguf)
file(GLOB gguf_scripts ${gguf_tools}/*.py)
set(generate_small ${python} -B ${gguf_tools}/generate_model.py ${text_model} --type Q8_0
  --chat chatml --layers 2 --width 64 --heads 4 --kv-heads 2 --feed-forward 96 --vocabulary 400
  --context 100000)
add_custom_command(OUTPUT ${text_model} ${text_shard} DEPENDS ${gguf_scripts}
  COMMAND ${generate_small} COMMAND ${generate_small} --shards 3)

add_executable(text_tests text/decoder_checks.cpp text/generation_checks.cpp
  text/model_checks.cpp text/small_model.cpp text/stage_checks.cpp ${text_model} ${text_shard})
target_compile_definitions(text_tests PRIVATE
  OUTCROP_TEXT_MODEL="${text_model}" OUTCROP_TEXT_SHARD="${text_shard}")
target_link_libraries(text_tests PRIVATE test_main rknn_text)
outcrop_test(text_api COMMAND text_tests)

if(is_plain_build)
  outcrop_test(llm COMMAND ${python} ${here}/text/test_llm.py
    Generation Tokenizer BadInput Library Tools ENVIRONMENT PYTHONPATH=${gguf_tools})
  outcrop_test(llm_stories REAL COMMAND ${python} ${here}/text/test_llm.py Stories
    ENVIRONMENT PYTHONPATH=${gguf_tools})
endif()

# OUTCROP_LLAMACPP is the folder of an installed llama.cpp, with bin/, include/ and lib/.
if(OUTCROP_LLAMACPP)
  add_library(llamacpp_peer MODULE EXCLUDE_FROM_ALL text/llamacpp_peer.cpp)
  target_include_directories(llamacpp_peer SYSTEM PRIVATE ${OUTCROP_LLAMACPP}/include)
  target_link_libraries(llamacpp_peer PRIVATE ${OUTCROP_LLAMACPP}/lib/libllama.so)
  foreach(name Tokens Logits)
    # llama.cpp needs a newer C++ library than the system's, so it is loaded first.
    outcrop_test(llamacpp_${name} REAL COMMAND ${python} ${here}/text/test_llamacpp.py ${name}
      ENVIRONMENT PYTHONPATH=${gguf_tools} OUTCROP_LLAMACPP=${OUTCROP_LLAMACPP}
      LD_PRELOAD=${OUTCROP_LLAMACPP}/lib/libstdc++.so.6)
    set_tests_properties(llamacpp_${name} PROPERTIES LABELS llamacpp)
  endforeach()
endif()
