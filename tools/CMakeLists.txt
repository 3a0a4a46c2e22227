# What the command shares with the benchmarks and the tests.
add_library(rknn_tool STATIC rknn/array.cpp rknn/inputs.cpp rknn/picture.cpp rknn/progress.cpp
  rknn/report.cpp rknn/session.cpp)
target_include_directories(rknn_tool PUBLIC .)
target_link_libraries(rknn_tool PUBLIC rknnrt outcrop_internal picture_orientation PRIVATE stb)

# Comparisons, layer by layer.
add_library(rknn_layers STATIC
  rknn/activations.cpp rknn/differences.cpp rknn/npu_layers.cpp rknn/source_network.cpp)
target_link_libraries(rknn_layers PUBLIC rknn_tool)

# The ONNX form of a model. A test links it too.
add_library(rknn_export STATIC
  rknn/export/exporter.cpp rknn/export/layers.cpp rknn/export/model.cpp rknn/export/operators.cpp)
target_link_libraries(rknn_export PUBLIC rknn_tool)

add_executable(rknn rknn/bench.cpp rknn/chat.cpp rknn/compare.cpp rknn/convert.cpp
  rknn/devices.cpp rknn/info.cpp rknn/labels.cpp rknn/machine.cpp rknn/main.cpp rknn/run.cpp
  rknn/samples.cpp rknn/selftest.cpp)
target_link_libraries(rknn PRIVATE rknn_export rknn_layers rknn_text headers::cli11)
target_precompile_headers(rknn PRIVATE <nlohmann/json.hpp> <fmt/core.h>)

# None of this is hot, and CLI11 and JSON are slow to optimise.
target_compile_options(rknn_tool PRIVATE -O1)
target_compile_options(rknn_layers PRIVATE -O0)
target_compile_options(rknn_export PRIVATE -O0)
target_compile_options(rknn PRIVATE -O0)

# Preloaded into any program, it is a board's kernel driver. It shows only the C library's symbols.
file(GLOB sources CONFIGURE_DEPENDS virtual_npu/*.cpp)
add_library(virtual_npu SHARED ${sources})
target_include_directories(virtual_npu PRIVATE .)
target_link_libraries(virtual_npu PRIVATE outcrop_internal)
target_link_options(virtual_npu PRIVATE LINKER:--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/virtual_npu/exports.map)
set_target_properties(virtual_npu PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(virtual_npu PRIVATE -O1)
target_precompile_headers(virtual_npu PRIVATE ${OUTCROP_COMMON_HEADERS})
