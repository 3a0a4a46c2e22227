# What the command shares with the benchmarks and the tests.
add_library(rknn_tool STATIC rknn/array.cpp rknn/inputs.cpp rknn/report.cpp rknn/session.cpp)
target_include_directories(rknn_tool PUBLIC .)
target_link_libraries(rknn_tool PUBLIC rknnrt outcrop_internal PRIVATE stb)

add_library(rknn_layers STATIC
  rknn/activations.cpp rknn/differences.cpp rknn/npu_layers.cpp rknn/source_network.cpp)
target_link_libraries(rknn_layers PUBLIC rknn_tool)

add_executable(rknn rknn/bench.cpp rknn/compare.cpp rknn/devices.cpp rknn/info.cpp rknn/machine.cpp
  rknn/main.cpp rknn/run.cpp rknn/selftest.cpp)
target_link_libraries(rknn PRIVATE rknn_layers headers::cli11)

# None of this is hot, and CLI11 and JSON are slow to optimise.
target_compile_options(rknn_tool PRIVATE -O1)
target_compile_options(rknn_layers PRIVATE -O1)
target_compile_options(rknn PRIVATE -O0)
