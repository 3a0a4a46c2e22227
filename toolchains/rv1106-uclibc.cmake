# RV1103 and RV1106, with Rockchip's uClibc toolchain. It has not been run: we lack that toolchain.
# RV1106_TOOLCHAIN, in the environment, is the folder that holds its bin/.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
if(NOT DEFINED ENV{RV1106_TOOLCHAIN})
  message(FATAL_ERROR "Set RV1106_TOOLCHAIN to the folder of arm-rockchip830-linux-uclibcgnueabihf")
endif()
set(CMAKE_C_COMPILER $ENV{RV1106_TOOLCHAIN}/bin/arm-rockchip830-linux-uclibcgnueabihf-gcc)
set(CMAKE_CXX_COMPILER $ENV{RV1106_TOOLCHAIN}/bin/arm-rockchip830-linux-uclibcgnueabihf-g++)
set(CMAKE_CXX_FLAGS_INIT "-mcpu=cortex-a7 -mfpu=neon-vfpv4 -mthumb")
