# Bad files. This runs in the scope of tests/CMakeLists.txt.
target_sources(test_support PRIVATE fuzz/npu_file.cpp fuzz/npu_model.cpp)

if(is_plain_build)
  add_executable(limit_tests fuzz/limits_counted.cpp)
  target_link_libraries(limit_tests PRIVATE test_main rknn_text)
  outcrop_test(limits COMMAND limit_tests)

  add_executable(damage_models fuzz/damage_models.cpp fuzz/exercise.cpp)
  target_include_directories(damage_models PRIVATE .)
  target_link_libraries(damage_models PRIVATE rknnrt outcrop_internal)
  outcrop_test(damaged_corpus REAL COMMAND
    ${here}/fuzz/damage_corpus.sh $<TARGET_FILE:damage_models> 3)
endif()

option(OUTCROP_BUILD_FUZZERS "Build the fuzzers, which need clang" OFF)
if(OUTCROP_BUILD_FUZZERS)
  include(${CMAKE_CURRENT_LIST_DIR}/fuzzers.cmake)
endif()
