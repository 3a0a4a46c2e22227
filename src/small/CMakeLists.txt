# librknnmrt: the common code, less what an RV1103 has no use for. The files here stand in for the
# few functions through which the rest reaches those parts, and the linker drops what is then unused.
set(left_out
  "api/(custom_op_api|ext_.*|matmul_.*|opencl_backend)\\.cpp"
  "base/fmt_instances\\.cpp"
  "(custom_op|extension|gpu|matmul|opencl|model/onnx|emulator/convolution)/"
  "emulator/operators/(convolution|generating|matrix|products|recurrent|sampling)\\.cpp"
  "npu_driver/devices/simulated\\.cpp")
list(JOIN left_out "|" left_out)
set(common ${sources} ${entry_points})
list(FILTER common EXCLUDE REGEX "^(${left_out})")
list(TRANSFORM common PREPEND ${PROJECT_SOURCE_DIR}/src/)
set_source_files_properties(fmt_instances.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

file(GLOB stand_ins CONFIGURE_DEPENDS *.cpp)
add_library(outcrop_small OBJECT ${common} ${stand_ins})
add_dependencies(outcrop_small outcrop_schema)
outcrop_compile_as_internal(outcrop_small)
# The kernels keep their speed. 44 is a comma, in place of a locale's separator.
target_compile_options(outcrop_small PRIVATE -Os -fdata-sections)
target_compile_definitions(outcrop_small PRIVATE FMT_STATIC_THOUSANDS_SEPARATOR=44)

set(objects $<TARGET_OBJECTS:outcrop_small> $<TARGET_OBJECTS:outcrop_small_kernels>)
add_library(rknnmrt SHARED ${objects})
target_include_directories(rknnmrt PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(rknnmrt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(rknnmrt PRIVATE ${api_link_options} LINKER:-z,defs)
if(NOT OUTCROP_ZIG)
  target_link_options(rknnmrt PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(rknnmrt PROPERTIES LINK_DEPENDS ${exports})

add_custom_command(TARGET rknnmrt POST_BUILD BYPRODUCTS ${PROJECT_BINARY_DIR}/librknnmrt.a
  COMMAND ${CMAKE_COMMAND} -E env "CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1}"
    LD=${CMAKE_LINKER} OBJCOPY=${CMAKE_OBJCOPY} AR=${CMAKE_AR}
    ${CMAKE_CURRENT_SOURCE_DIR}/make_archive.sh ${PROJECT_BINARY_DIR}/librknnmrt.a ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
