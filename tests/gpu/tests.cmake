# OpenCL and the backend on it. This runs in the scope of tests/CMakeLists.txt.
# The cases share one program, and few processes, since each process builds the kernels anew.
add_executable(gpu_tests gpu/conformance.cpp gpu/layers.cpp gpu/networks.cpp gpu/public_api.cpp
  gpu/rig.cpp gpu/segments.cpp opencl/device.cpp)
target_link_libraries(gpu_tests PRIVATE test_main rknn_tool)

# Left alone, PoCL compiles a kernel again for large launches, and takes a thread for each CPU.
set(pocl POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl_cache POCL_WORK_GROUP_SPECIALIZATION=0
  POCL_MAX_PTHREAD_COUNT=2)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/no_opencl)
outcrop_test(opencl_absent COMMAND gpu_tests [without_platform] --warn NoTests
  ENVIRONMENT OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/no_opencl)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  outcrop_test(gpu COMMAND gpu_tests [sanitize] --warn NoTests
    ENVIRONMENT ${pocl} LSAN_OPTIONS=suppressions=${here}/opencl/leaks.txt)
elseif(is_plain_build)
  target_sources(gpu_tests PRIVATE gpu/allocations.cpp)
  outcrop_test(gpu COMMAND gpu_tests ENVIRONMENT ${pocl})
  outcrop_test(gpu_networks REAL COMMAND $<TARGET_FILE:gpu_tests> [real] --warn NoTests
    ENVIRONMENT ${pocl})
  outcrop_test(corpus_on_opencl REAL COMMAND
    ${check_corpus} --library $<TARGET_FILE:rknnrt>
    onnx_ppocr_cls onnx_ultraface onnx_dtln_lstm lprnet_rk3588 scrfd_500m_120_fp16_rk3566
    ENVIRONMENT ${pocl} RKNN_BACKEND=opencl)
  # Two at once would each compile what the other is about to cache.
  set_tests_properties(gpu gpu_networks corpus_on_opencl PROPERTIES RESOURCE_LOCK pocl_cache)
endif()
