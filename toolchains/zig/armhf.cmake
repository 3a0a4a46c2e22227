# The release for 32-bit ARM. The oldest core beside a Rockchip NPU is the Cortex-A7.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -L /usr/arm-linux-gnueabihf)
set(zig_target arm-linux-gnueabihf.2.28)
set(zig_options -mcpu=cortex_a7)
set(OUTCROP_THUMB_FLAG -mcpu=cortex_a7+thumb_mode)  # Zig ignores -mthumb.
set(CMAKE_LINKER arm-linux-gnueabihf-ld CACHE STRING "For librknnmrt.a")
set(CMAKE_OBJCOPY arm-linux-gnueabihf-objcopy CACHE STRING "For librknnmrt.a")
include(${CMAKE_CURRENT_LIST_DIR}/compiler.cmake)
