# The libFuzzer targets, which use the same build of the library as the other tests.

# The kernels have no branch that a file decides, and would only be slowed down.
foreach(target outcrop_internal rknnrt rknn_text rknn_tool)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link
    -fno-sanitize-coverage=stack-depth,indirect-calls
    -fsanitize-coverage-ignorelist=${here}/fuzz/inner_loops.txt)
endforeach()

set(fuzz_targets api compiled gguf npy onnx rknn)
set(fuzz_folder ${PROJECT_BINARY_DIR}/fuzz)
set(seeds ${fuzz_folder}/seeds)
list(TRANSFORM fuzz_targets PREPEND ${seeds}/ OUTPUT_VARIABLE seed_folders)

add_executable(write_seeds fuzz/graph_seeds.cpp fuzz/npu_seeds.cpp
  fuzz/onnx_seeds.cpp fuzz/write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE test_support)
add_custom_command(OUTPUT ${seeds}/written DEPENDS write_seeds ${here}/fuzz/write_seeds.py
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${seeds}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${seed_folders}
  COMMAND write_seeds ${seeds}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/gguf
    ${python} -B ${here}/fuzz/write_seeds.py ${seeds}
  COMMAND ${CMAKE_COMMAND} -E touch ${seeds}/written)
add_custom_target(fuzzers ALL DEPENDS ${seeds}/written)

add_library(fuzz_harness OBJECT fuzz/exercise.cpp fuzz/harness.cpp)
target_include_directories(fuzz_harness PUBLIC .)
target_compile_definitions(fuzz_harness PUBLIC OUTCROP_FUZZ_SEEDS="${seeds}")
target_link_libraries(fuzz_harness PUBLIC rknnrt)

foreach(name ${fuzz_targets})
  add_executable(fuzz_${name} fuzz/${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  outcrop_test(fuzz_${name} COMMAND ${here}/fuzz/run.sh ${PROJECT_BINARY_DIR} ${name} brief)
endforeach()
target_link_libraries(fuzz_compiled PRIVATE headers::xxhash)
target_link_libraries(fuzz_gguf PRIVATE rknn_text)
target_link_libraries(fuzz_npy PRIVATE rknn_tool)
target_link_libraries(fuzz_onnx PRIVATE headers::protozero)
# These do much for each input.
target_compile_options(fuzz_compiled PRIVATE -O1)
target_compile_options(fuzz_onnx PRIVATE -O1)
