# The manual. This runs in the scope of tests/CMakeLists.txt, and some pages' Python loads the
# library, which a sanitizer prevents.
if(is_plain_build)
  outcrop_test(docs COMMAND ${python} ${here}/docs/test_docs.py
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/python LD_LIBRARY_PATH=${PROJECT_BINARY_DIR})
endif()
