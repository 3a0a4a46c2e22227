outcrop_test(source_batches COMMAND ${python} ${here}/batches/test_source_batches.py)
