# musl on the build machine's processor. The programs run on the loader in Debian's package `musl`.
set(zig_target ${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-musl)
set(zig_options -dynamic)
set(OUTCROP_FOREIGN_LIBC ON)
include(${CMAKE_CURRENT_LIST_DIR}/compiler.cmake)
