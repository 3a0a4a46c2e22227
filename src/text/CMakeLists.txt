# librknn_text.so. It uses include/ and nothing else of Outcrop, as an application does.
file(GLOB text_sources CONFIGURE_DEPENDS */*.cpp)
set(vectorise -ftree-vectorize -ffp-contract=fast -fno-math-errno -fno-trapping-math)
set_source_files_properties(kernels/kernels.cpp PROPERTIES COMPILE_OPTIONS "${vectorise}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND text_sources kernels/avx2/kernels.cpp)
  set_source_files_properties(kernels/avx2/kernels.cpp
    PROPERTIES COMPILE_OPTIONS "${vectorise};-mavx2;-mfma;-mf16c;${inlined}")
endif()

add_library(rknn_text SHARED ${text_sources})
target_include_directories(rknn_text PRIVATE ..)
target_compile_definitions(rknn_text PRIVATE _FILE_OFFSET_BITS=64)
target_link_libraries(rknn_text PUBLIC rknnrt PRIVATE Threads::Threads)
set(text_exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
target_link_options(rknn_text PRIVATE LINKER:--version-script=${text_exports})
set_target_properties(rknn_text PROPERTIES LINK_DEPENDS ${text_exports}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
