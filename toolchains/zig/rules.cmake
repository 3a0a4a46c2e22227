# Zig reads `--option=value` after -Wl, but not after clang's usual -Xlinker.
foreach(language C CXX)
  set(CMAKE_${language}_LINKER_WRAPPER_FLAG -Wl,)
  set(CMAKE_${language}_LINKER_WRAPPER_FLAG_SEP ,)
endforeach()
