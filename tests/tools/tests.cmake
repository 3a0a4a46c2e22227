# The command and the examples. This runs in the scope of tests/CMakeLists.txt.
set(support ENVIRONMENT PYTHONPATH=${here}/support)
outcrop_test(command COMMAND ${python} ${here}/tools/test_command.py)
outcrop_test(zero_copy_examples COMMAND ${python} ${here}/tools/test_zero_copy_examples.py)
outcrop_test(command_input_files COMMAND ${python} ${here}/tools/test_input_files.py ${support})
outcrop_test(chat COMMAND ${python} ${here}/tools/test_chat.py Conversations ${support})
outcrop_test(chat_stories REAL COMMAND ${python} ${here}/tools/test_chat.py Stories ${support})
outcrop_test(command_real REAL COMMAND ${python} ${here}/tools/test_real_command.py ${support})
