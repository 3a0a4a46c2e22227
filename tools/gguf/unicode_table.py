"""Prints src/text/tokenizer/unicode_table.h, from this Python's Unicode database.

Python 3.13 has Unicode 15.1, the version of llama.cpp's tables.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable

LINE_LENGTH = 100


def is_space(character: str) -> bool:
    """The property White_Space. str.isspace() also counts four ASCII separators."""
    return character in "\t\n\v\f\r\x85" or unicodedata.category(character).startswith("Z")


CLASSES: dict[str, Callable[[str], bool]] = {
    "Letter": lambda character: unicodedata.category(character).startswith("L"),
    "Number": lambda character: unicodedata.category(character).startswith("N"),
    "Space": is_space,
}


def bounds(is_member: Callable[[str], bool]) -> list[int]:
    members = [False, *(is_member(chr(code)) for code in range(sys.maxunicode + 1)), False]
    return [code for code in range(sys.maxunicode + 2) if members[code] != members[code + 1]]


def main() -> None:
    print(f"// Unicode {unicodedata.unidata_version}, written by tools/gguf/unicode_table.py.")
    print("// Each list has the first code of a run of its class, and the first after it, in turn.")
    print("#pragma once\n\nnamespace outcrop::text::unicode {\n\n// clang-format off")
    for name, is_member in CLASSES.items():
        codes = " ".join(f"0x{code:X}," for code in bounds(is_member))
        print(f"constexpr char32_t k{name}Bounds[] = {{")
        print(textwrap.fill(codes, LINE_LENGTH, initial_indent="    ", subsequent_indent="    "))
        print("};")
    print("// clang-format on\n\n}  // namespace outcrop::text::unicode")


if __name__ == "__main__":
    main()
