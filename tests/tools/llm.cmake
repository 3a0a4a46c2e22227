outcrop_test(llm COMMAND ${python} ${here}/tools/test_llm.py Generation Tokenizer BadInput Tools)
outcrop_test(llm_stories REAL COMMAND ${python} ${here}/tools/test_llm.py Stories)
