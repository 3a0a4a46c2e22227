# Zig's clang, which carries every C library and links its C++ library in. So what it builds runs on
# systems older than the build machine. The including file sets zig_target and zig_options.
find_program(OUTCROP_ZIG zig HINTS ${CMAKE_CURRENT_LIST_DIR}/../../build/zig/bin
  NO_CMAKE_FIND_ROOT_PATH REQUIRED)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OUTCROP_ZIG)

set(CMAKE_C_COMPILER ${OUTCROP_ZIG} cc -target ${zig_target} ${zig_options})
set(CMAKE_CXX_COMPILER ${OUTCROP_ZIG} c++ -target ${zig_target} ${zig_options})
# Unasked, Zig adds debug information, and UBSan to whatever is not optimised.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=undefined")
set(CMAKE_CXX_FLAGS_INIT "-g0 -fno-sanitize=undefined")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-s -Wl,--gc-sections")
set(CMAKE_SHARED_LINKER_FLAGS_INIT -s)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -s)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/rules.cmake)
# A trial link would build the C++ library once more, with other flags, which takes two minutes.
# CMake tries one to name the compiler, and others to learn of it.
set(CMAKE_C_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

if(zig_target MATCHES "gnu[a-z]*\\.([0-9.]+)$")
  set(OUTCROP_OLDEST_GLIBC ${CMAKE_MATCH_1})
endif()

# Zig's runtime lacks what __builtin_cpu_supports reads, so that one object comes from GCC's.
if(zig_target MATCHES "^x86_64")
  execute_process(COMMAND x86_64-linux-gnu-gcc -print-libgcc-file-name
    OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ar x ${libgcc} cpuinfo.o
    WORKING_DIRECTORY ${CMAKE_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_CXX_STANDARD_LIBRARIES ${CMAKE_BINARY_DIR}/cpuinfo.o CACHE STRING "" FORCE)
endif()
