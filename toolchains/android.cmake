# Android, with the NDK that ANDROID_NDK_HOME names. It has not been run: we lack the NDK.
# -DANDROID_ABI=armeabi-v7a gives a 32-bit library.
if(NOT DEFINED ENV{ANDROID_NDK_HOME})
  message(FATAL_ERROR "Set ANDROID_NDK_HOME to the folder of the Android NDK")
endif()
set(ANDROID_ABI arm64-v8a CACHE STRING "The ABI to build for")
set(ANDROID_PLATFORM android-30 CACHE STRING "The oldest API level; 30 brought memfd_create")
set(ANDROID_STL c++_static)
include($ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake)
