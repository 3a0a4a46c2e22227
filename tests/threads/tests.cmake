# Many threads, forks and dlclose. This runs in the scope of tests/CMakeLists.txt.
set(demo_model ${PROJECT_SOURCE_DIR}/demo/fashion.rknn)

find_package(Threads REQUIRED)
add_executable(thread_stress threads/stress.cpp)
target_link_libraries(thread_stress PRIVATE rknnrt Threads::Threads)
outcrop_test(thread_stress COMMAND thread_stress ${demo_model} ENVIRONMENT RKNN_THREADS=4)
set_tests_properties(thread_stress PROPERTIES LABELS threads)

if(is_plain_build)
  outcrop_test(thread_stress_on_virtual_npu REAL COMMAND
    env LD_PRELOAD=$<TARGET_FILE:virtual_npu> $<TARGET_FILE:thread_stress>
    corpus/mnist_cnn_rk3568/model.rknn ENVIRONMENT VIRTUAL_NPU_SOC=rk3568)
  set_tests_properties(thread_stress_on_virtual_npu PROPERTIES FAIL_REGULAR_EXPRESSION "virtual NPU:")

  add_executable(loading threads/loading.c)
  target_include_directories(loading PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(loading PRIVATE ${CMAKE_DL_LIBS})
  outcrop_test(loading COMMAND loading $<TARGET_FILE:rknnrt> ${demo_model} ENVIRONMENT RKNN_THREADS=2)
endif()
