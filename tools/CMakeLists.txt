# What the command shares with the benchmarks and the tests.
add_library(rknn_tool STATIC rknn/array.cpp rknn/inputs.cpp rknn/report.cpp rknn/session.cpp)
target_include_directories(rknn_tool PUBLIC .)
target_link_libraries(rknn_tool PUBLIC rknnrt outcrop_internal PRIVATE stb)

add_executable(rknn rknn/bench.cpp rknn/info.cpp rknn/main.cpp rknn/run.cpp)
target_link_libraries(rknn PRIVATE rknn_tool headers::cli11)

# None of this is hot, and CLI11 and JSON are slow to optimise.
target_compile_options(rknn_tool PRIVATE -O1)
target_compile_options(rknn PRIVATE -O0)

# The ONNX form of a model. A test links it too.
add_library(rknn_export STATIC
  rknn/export/exporter.cpp rknn/export/layers.cpp rknn/export/model.cpp rknn/export/operators.cpp)
target_link_libraries(rknn_export PUBLIC rknn_tool)
target_compile_options(rknn_export PRIVATE -O0)
target_sources(rknn PRIVATE rknn/convert.cpp)
target_link_libraries(rknn PRIVATE rknn_export)
