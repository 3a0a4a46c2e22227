# What `cmake --install` copies, and the same in the layout of the Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The processor, as the packages' files and as Debian's folders name it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(architecture aarch64)
  set(triplet aarch64-linux-gnu)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  set(architecture armhf)
  set(triplet arm-linux-gnueabihf)
else()
  set(architecture ${CMAKE_SYSTEM_PROCESSOR})
  set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
endif()

# An installed tree can be moved: each file finds the others from where it lies.
# The build tree has the same paths, since CMake would pad its own with empty entries, which stand for
# the working directory.
if(TARGET rknn_text)
  set_target_properties(rknn_text PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
endif()
if(TARGET rknn)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
    OUTPUT_VARIABLE from_bin)
  set_target_properties(rknn PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib/${triplet};$ORIGIN/${from_bin}")
endif()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/OutcropConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)

function(outcrop_install_pkg_config library component libdir includedir)
  cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  cmake_path(ABSOLUTE_PATH includedir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH includedir BASE_DIRECTORY ${from})
  set(file ${PROJECT_BINARY_DIR}/generated/${component}/${library}.pc)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION ${libdir}/pkgconfig COMPONENT ${component} ${ARGN})
endfunction()

# outcrop_install(<component> <libdir> <includedir> [EXCLUDE_FROM_ALL])
function(outcrop_install component libdir includedir)
  set(part COMPONENT ${component} ${ARGN})
  install(TARGETS ${OUTCROP_LIBRARIES} EXPORT ${component}
    LIBRARY DESTINATION ${libdir} ${part} INCLUDES DESTINATION ${includedir})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION ${includedir} ${part})
  install(EXPORT ${component} NAMESPACE Outcrop:: FILE OutcropConfig.cmake
    DESTINATION ${libdir}/cmake/Outcrop ${part})
  install(FILES ${PROJECT_BINARY_DIR}/OutcropConfigVersion.cmake
    DESTINATION ${libdir}/cmake/Outcrop ${part})
  foreach(library ${OUTCROP_LIBRARIES})
    outcrop_install_pkg_config(${library} ${component} ${libdir} ${includedir} ${ARGN})
  endforeach()
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE
    DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/outcrop ${part})

  if(TARGET rknnmrt)
    install(FILES ${PROJECT_BINARY_DIR}/librknnmrt.a DESTINATION ${libdir} ${part})
  endif()
  if(TARGET rknn)
    install(TARGETS rknn virtual_npu RUNTIME ${part} LIBRARY DESTINATION ${libdir} ${part})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/demo DESTINATION ${CMAKE_INSTALL_DATADIR}/outcrop ${part})
  endif()
endfunction()

# It spares an installation the examples.
add_custom_target(outcrop_installed_files)
add_dependencies(outcrop_installed_files ${OUTCROP_LIBRARIES})
if(TARGET rknn)
  add_dependencies(outcrop_installed_files rknn virtual_npu)
endif()

outcrop_install(outcrop ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})

if(PROJECT_IS_TOP_LEVEL)
  # These folders come before /usr/lib and /usr/include, so the package hides the vendor's files
  # there without replacing them.
  outcrop_install(debian lib/${triplet} include/${triplet} EXCLUDE_FROM_ALL)
  include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
endif()
