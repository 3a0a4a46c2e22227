# The Python packages, from the source tree on the build's libraries. This runs in the scope of
# tests/CMakeLists.txt. Python cannot load a library that was built with a sanitizer.
if(is_plain_build)
  set(packages ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/python:${here}/support
    LD_LIBRARY_PATH=${PROJECT_BINARY_DIR})
  foreach(name bindings outcrop rknnlite rknn process wheel)
    outcrop_test(python_${name} COMMAND ${python} ${here}/python/test_${name}.py ${packages})
  endforeach()
  outcrop_test(python_text COMMAND ${python} ${here}/python/test_text.py Generated ${packages})
  outcrop_test(python_stories REAL COMMAND ${python} ${here}/python/test_text.py Stories ${packages})
  outcrop_test(python_real_models REAL COMMAND
    ${python} ${here}/python/test_real_models.py ${packages})
  outcrop_test(python_corpus REAL COMMAND
    ${check_corpus} --command "${python} ${here}/python/run_case.py"
    lprnet_rk3588 multi_input_rk3566 biped_rank1_input_rk3588 tiny_mlp_tflite_rv1103
    op_conv_squeeze_transpose_rv1103 silero_vad_encoder_rv1106 "refuse_*" ${packages})
endif()
