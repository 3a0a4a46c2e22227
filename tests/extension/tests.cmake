# Dynamic shapes and the extension API, beyond the *_test.cpp files. This runs in the scope of
# tests/CMakeLists.txt.
target_sources(unit_tests PRIVATE extension/on_board.cpp)
outcrop_test(extension_on_virtual_npu REAL COMMAND
  env LD_PRELOAD=$<TARGET_FILE:virtual_npu> $<TARGET_FILE:unit_tests> [board] --warn NoTests
  ENVIRONMENT ASAN_OPTIONS=verify_asan_link_order=0)

if(is_plain_build)
  set(pocl POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl_cache POCL_MAX_PTHREAD_COUNT=2)
  outcrop_test(extension_examples COMMAND ${python} ${here}/extension/test_examples.py OwnModels)
  outcrop_test(extension_examples_real REAL COMMAND
    ${python} ${here}/extension/test_examples.py RealModels ENVIRONMENT ${pocl})
endif()
