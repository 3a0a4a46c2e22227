"""Language models for the tests of the command and of Python."""

import subprocess
import sys
from pathlib import Path

GENERATOR = Path(__file__).resolve().parents[2] / "tools" / "gguf" / "generate_model.py"
SIZES = "--layers 2 --width 64 --heads 4 --kv-heads 2 --feed-forward 96 --vocabulary 400"

STORIES = Path("corpus/gguf_stories260k/model.gguf").resolve()
STORY_PROMPT = "Once upon a time"
STORY_PROMPT_TOKENS = [1, 403, 407, 261, 378]
# What llama.cpp adds with 64 greedy tokens.
STORY = (
    ", there was a little girl named Lily. She loved to play outside in the park. One day, she saw"
    " a big, red ball. She wanted to play with it, but it was too high.\nLily's mom said"
)


def generate(path, *options):
    """A small one with random weights."""
    subprocess.run([sys.executable, GENERATOR, path, *SIZES.split(), *options], check=True)
    return path
