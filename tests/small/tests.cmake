# Only other builds and scripts compile these. The target shows them to clang-tidy.
file(GLOB stand_ins CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/small/*.cpp)
add_library(for_lint OBJECT EXCLUDE_FROM_ALL
  ${stand_ins} small/client.c small/other_cpp_code.cpp packaging/application/main.c)
target_link_libraries(for_lint PRIVATE outcrop_internal)
