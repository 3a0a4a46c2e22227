# The release for 64-bit ARM.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
set(zig_target aarch64-linux-gnu.2.28)
set(OUTCROP_DOT_PRODUCT_FLAG -mcpu=generic+v8_2a+dotprod)  # Zig has its own spelling.
include(${CMAKE_CURRENT_LIST_DIR}/compiler.cmake)
