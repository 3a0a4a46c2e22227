# The tests of ONNX beyond the *_test.cpp files. This runs in the scope of tests/CMakeLists.txt.
target_sources(test_support PRIVATE onnx/network.cpp)

outcrop_test(convert COMMAND ${python} ${here}/onnx/test_convert.py)
outcrop_test(same_integers REAL COMMAND ${python} ${here}/emulator/test_same_integers.py)
outcrop_test(corpus_onnx REAL COMMAND
  ${check_corpus} --command "$<TARGET_FILE:rknn> run" "onnx_*")

set(export_and_run "${here}/onnx/export_and_run.sh $<TARGET_FILE:rknn>")
# Between them these have int8, float16, tables, a transposed convolution and several inputs.
outcrop_test(exported_on_emulator REAL COMMAND
  ${check_corpus} --command "${export_and_run} $<TARGET_FILE:rknn> run"
  lprnet_rk3588 multi_input_rk3566 op_lut_conv_swish_f16_rk3576 ppocrv2_det_rk3566)

if(OUTCROP_ONNXRUNTIME)
  add_executable(run_onnxruntime onnx/run_onnxruntime.cpp)
  target_link_libraries(run_onnxruntime PRIVATE rknn_tool onnxruntime)
  outcrop_test(exported_on_onnxruntime REAL COMMAND
    ${check_corpus} --command "${export_and_run} $<TARGET_FILE:run_onnxruntime>"
    "*_rk3*" "*_rv1*" --without open --without registers)

  add_executable(onnxruntime_peer onnx/onnxruntime_peer.cpp)
  target_link_libraries(onnxruntime_peer PRIVATE test_main rknn_export onnxruntime)
  outcrop_test(onnxruntime_peer COMMAND onnxruntime_peer)
  set_tests_properties(exported_on_onnxruntime onnxruntime_peer PROPERTIES LABELS onnxruntime)
endif()
