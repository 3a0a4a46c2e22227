# ONNX Runtime is not in Debian. `make bench` installs it and sets OUTCROP_ONNXRUNTIME.
set(OUTCROP_ONNXRUNTIME "" CACHE PATH "A prefix that holds ONNX Runtime, for benchmark and tests")
if(OUTCROP_ONNXRUNTIME)
  find_path(onnxruntime_headers onnxruntime_cxx_api.h PATHS ${OUTCROP_ONNXRUNTIME}/include
    PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_DEFAULT_PATH NO_CACHE REQUIRED)
  find_library(onnxruntime_library onnxruntime PATHS ${OUTCROP_ONNXRUNTIME}/lib
    NO_DEFAULT_PATH NO_CACHE REQUIRED)
  add_library(onnxruntime INTERFACE)
  target_include_directories(onnxruntime SYSTEM INTERFACE ${onnxruntime_headers})
  target_link_libraries(onnxruntime INTERFACE ${onnxruntime_library})
  # Its own libstdc++, newer than the compiler's, is found at run time.
  target_link_options(onnxruntime INTERFACE LINKER:--allow-shlib-undefined)
endif()

add_subdirectory(gpu)
add_subdirectory(networks)

add_library(instruction_counter MODULE EXCLUDE_FROM_ALL arm/counter.c)

add_executable(bench_contexts EXCLUDE_FROM_ALL contexts.cpp)
target_link_libraries(bench_contexts PRIVATE rknn_tool)

if(TARGET generated_networks)
  add_executable(bench_extension EXCLUDE_FROM_ALL extension.cpp)
  target_link_libraries(bench_extension PRIVATE generated_networks rknn_export)
endif()

add_executable(host_cost EXCLUDE_FROM_ALL host_cost.cpp)
target_link_libraries(host_cost PRIVATE rknn_tool)
add_dependencies(host_cost virtual_npu)

# `make bench` installs these too.
set(OUTCROP_MATMUL_PEERS "" CACHE PATH "A prefix that holds oneDNN, OpenBLAS and ollama's ggml")
if(OUTCROP_MATMUL_PEERS)
  set(peers ${OUTCROP_MATMUL_PEERS})
  add_executable(versus_matmul EXCLUDE_FROM_ALL
    matmul/ggml.cpp matmul/libraries.cpp matmul/main.cpp matmul/outcrop.cpp)
  target_include_directories(versus_matmul SYSTEM PRIVATE ${peers}/include)
  target_compile_definitions(versus_matmul PRIVATE OUTCROP_GGML_FOLDER="${peers}/lib/ollama")
  target_link_libraries(versus_matmul PRIVATE rknn_tool ${peers}/lib/libdnnl.so ${peers}/lib/libopenblas.so)
  target_link_options(versus_matmul PRIVATE LINKER:--allow-shlib-undefined)
endif()
