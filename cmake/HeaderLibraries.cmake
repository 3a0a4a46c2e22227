# outcrop_header_library(<name> HEADER <file> LINK <paths>... PACKAGE <Debian package>)
#
# Makes the target headers::<name> for a library that is used through its headers alone. The build
# machine's copy serves cross builds too. Only LINK is put on the include path, through symbolic
# links, so that a cross compiler never sees the build machine's C library beside it.
function(outcrop_header_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PACKAGE" "LINK")
  find_path(OUTCROP_${name}_DIR ${arg_HEADER}
    PATHS /usr/include /usr/local/include PATH_SUFFIXES eigen3 NO_CMAKE_FIND_ROOT_PATH)
  if(NOT OUTCROP_${name}_DIR)
    message(FATAL_ERROR "${arg_HEADER} is missing: install ${arg_PACKAGE}, or run ./setup")
  endif()

  set(view ${PROJECT_BINARY_DIR}/headers/${name})
  file(MAKE_DIRECTORY ${view})
  foreach(path ${arg_LINK})
    file(CREATE_LINK ${OUTCROP_${name}_DIR}/${path} ${view}/${path} SYMBOLIC)
  endforeach()
  add_library(headers::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(headers::${name} INTERFACE ${view})
endfunction()

outcrop_header_library(eigen HEADER Eigen/Core LINK Eigen PACKAGE libeigen3-dev)
outcrop_header_library(flatbuffers HEADER flatbuffers/flatbuffers.h LINK flatbuffers
  PACKAGE libflatbuffers-dev)
outcrop_header_library(fmt HEADER fmt/core.h LINK fmt PACKAGE libfmt-dev)
outcrop_header_library(json HEADER nlohmann/json.hpp LINK nlohmann PACKAGE nlohmann-json3-dev)
outcrop_header_library(protozero HEADER protozero/pbf_reader.hpp LINK protozero
  PACKAGE libprotozero-dev)
outcrop_header_library(drm HEADER libdrm/drm.h LINK libdrm PACKAGE libdrm-dev)
outcrop_header_library(opencl HEADER CL/cl.h LINK CL PACKAGE opencl-c-headers)
outcrop_header_library(xxhash HEADER xxhash.h LINK xxhash.h PACKAGE libxxhash-dev)
target_compile_definitions(headers::eigen INTERFACE EIGEN_MPL2_ONLY)
target_compile_definitions(headers::opencl INTERFACE CL_TARGET_OPENCL_VERSION=120)

if(OUTCROP_BUILD_TOOLS OR OUTCROP_BUILD_TESTS)
  outcrop_header_library(cli11 HEADER CLI/CLI.hpp LINK CLI PACKAGE libcli11-dev)
  outcrop_header_library(stb HEADER stb/stb_image.h LINK stb PACKAGE libstb-dev)

  # Pictures, for the command and the examples. The runtime has no use for them.
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/stb.c CONTENT [[
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>
]])
  add_library(stb STATIC ${PROJECT_BINARY_DIR}/generated/stb.c)
  target_compile_definitions(stb PRIVATE STBI_ONLY_JPEG STBI_ONLY_PNG
    STB_IMAGE_IMPLEMENTATION STB_IMAGE_RESIZE_IMPLEMENTATION STB_IMAGE_WRITE_IMPLEMENTATION)
  target_compile_options(stb PRIVATE -w -O1 -fno-sanitize=undefined)
  target_link_libraries(stb PUBLIC headers::stb m)
endif()
if(OUTCROP_BUILD_TESTS)
  outcrop_header_library(catch2 HEADER catch2/catch.hpp LINK catch2 PACKAGE catch2)
endif()
