# The programs that compare.py drives. `make bench-networks` installs the peers.
function(add_timing_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_timing_program(measure_peak)
add_timing_program(time_outcrop rknnrt)
if(OUTCROP_ONNXRUNTIME)
  add_timing_program(time_onnxruntime onnxruntime)
endif()

set(OUTCROP_OPENVINO "" CACHE PATH "A prefix that holds OpenVINO, for the benchmark")
file(GLOB openvino_libraries ${OUTCROP_OPENVINO}/lib/libopenvino_c.so.*)
list(POP_BACK openvino_libraries openvino_library)
add_timing_program(time_openvino ${openvino_library})
target_link_options(time_openvino PRIVATE LINKER:--allow-shlib-undefined)

# These write models with the tests' writer.
if(OUTCROP_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_library(generated_networks STATIC EXCLUDE_FROM_ALL generated.cpp)
  target_link_libraries(generated_networks PUBLIC test_support)
  add_executable(write_network EXCLUDE_FROM_ALL write_network.cpp)
  target_link_libraries(write_network PRIVATE generated_networks)
endif()
