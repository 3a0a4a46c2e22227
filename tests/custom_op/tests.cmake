# Custom operators on OpenCL. This runs in the scope of tests/CMakeLists.txt.
target_sources(unit_tests PRIVATE custom_op/on_opencl.cpp)
if(is_plain_build)
  outcrop_test(custom_op_on_opencl COMMAND unit_tests [opencl] --warn NoTests
    ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl_cache POCL_MAX_PTHREAD_COUNT=2)
endif()
