# Failing machines and long runs. This runs in the scope of tests/CMakeLists.txt.
target_sources(test_support PRIVATE support/subject.cpp)

if(is_plain_build)
  set(interposers faults/machine.cpp faults/opencl_calls.cpp faults/system_calls.cpp support/heap.cpp)
  add_executable(fault_tests faults/extension_api.cpp faults/sweep.cpp faults/vendor_api.cpp
    ${interposers})
  target_link_libraries(fault_tests PRIVATE test_main)
  target_link_options(fault_tests PRIVATE LINKER:--export-dynamic-symbol=cl*)
  # Every allocation passes through these.
  set_source_files_properties(${interposers} PROPERTIES COMPILE_OPTIONS -O1)

  # Freed memory is overwritten, so that using it shows.
  set(common RKNN_THREADS=2 MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
  set(program $<TARGET_FILE:fault_tests> --warn NoTests)
  outcrop_test(faults_on_emulator COMMAND ${program} [any],[matmul],[cpu]
    ENVIRONMENT ${common} RKNN_BACKEND=emulator)
  outcrop_test(faults_on_opencl COMMAND ${program} [any],[opencl] ENVIRONMENT ${common}
    RKNN_BACKEND=opencl POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl_cache
    POCL_WORK_GROUP_SPECIALIZATION=0 POCL_MAX_PTHREAD_COUNT=1)
  set_tests_properties(faults_on_opencl PROPERTIES RESOURCE_LOCK pocl_cache)

  # Among the smallest files with weights. Only RK3588 has the rocket driver.
  set(rk3576 OUTCROP_SUBJECT=op_dw_c8_k3_s1_16_rk3576 VIRTUAL_NPU_SOC=rk3576)
  set(rk3588 OUTCROP_SUBJECT=op_conv_c32_oc128_k3_rk3588 VIRTUAL_NPU_SOC=rk3588)
  set(on_board env LD_PRELOAD=$<TARGET_FILE:virtual_npu>)
  outcrop_test(faults_on_simulator REAL COMMAND ${program} [any],[matmul]
    ENVIRONMENT ${common} ${rk3576} RKNN_BACKEND=simulator)
  foreach(board drm:rk3576 misc:rk3576 rocket:rk3588)
    string(REPLACE ":" ";" board ${board})
    list(POP_FRONT board driver soc)
    outcrop_test(faults_on_${driver} REAL COMMAND ${on_board} ${program} [any],[matmul]
      ENVIRONMENT ${common} ${${soc}} VIRTUAL_NPU_DRIVER=${driver})
  endforeach()

  outcrop_test(endurance_on_virtual_npu REAL COMMAND ${on_board} $<TARGET_FILE:counted_tests> [soak]
    --warn NoTests ENVIRONMENT ${rk3576})
endif()
