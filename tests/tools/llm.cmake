# The tests of the llm example are in tests/text.
