"""The manual's code compiles, and its links lead somewhere. docs/contributing.md has the rules."""

import filecmp
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "demo" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"^(?: *<!-- (.*?) -->\n+)? *```(\S*)\n((?s:.*?))^ *```$", re.MULTILINE)
COMPILERS = {"c": ["gcc", "-xc", "-std=gnu11"], "cpp": ["g++", "-xc++", "-std=c++17"]}
# A fragment may stop before it uses a result, and C++ structs may be filled in part, as in C.
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-missing-field-initializers"]
C_HEADERS = "fcntl.h math.h poll.h stdbool.h stdio.h stdlib.h string.h unistd.h"
STANDARD_HEADERS = {
    "c": C_HEADERS,
    "cpp": f"{C_HEADERS} algorithm array chrono cstdio iostream string thread vector",
}


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    note: str
    code: str

    def with_place(self):
        return f'#line {self.line} "{self.page.relative_to(ROOT)}"\n{self.code}'


def blocks_in(page, text):
    for found in BLOCK.finditer(text):
        note, language, code = found.groups("")
        line = text.count("\n", 0, found.start(3)) + 1
        language = {"c++": "cpp", "py": "python"}.get(language, language)
        yield Block(page, line, language, note, textwrap.dedent(code))


def as_one_file(fragments, language):
    patterns = ["*.h", "*.hpp"] if language == "cpp" else ["*.h"]
    ours = [path.name for pattern in patterns for path in sorted((ROOT / "include").glob(pattern))]
    text = "".join(f"#include <{name}>\n" for name in [*STANDARD_HEADERS[language].split(), *ours])
    for number, block in enumerate(fragments):
        given = block.note.removeprefix("given:") if block.note.startswith("given:") else ""
        text += (
            f"int fragment_{number}(void) {{ {given}\n{{\n{block.with_place()}}}\nreturn 0; }}\n"
        )
    return text


def compiler_errors(blocks):
    errors = ""
    for language, compiler in COMPILERS.items():
        wanted = [b for b in blocks if b.language == language and "not compiled:" not in b.note]
        files = [block.with_place() for block in wanted if "#include" in block.code]
        fragments = [block for block in wanted if "#include" not in block.code]
        for text in [*files, as_one_file(fragments, language)] if fragments else files:
            command = [*compiler, *WARNINGS, "-fsyntax-only", "-Iinclude", "-"]
            done = subprocess.run(
                command, input=text, cwd=ROOT, capture_output=True, text=True, check=False
            )
            errors += done.stderr if done.returncode != 0 else ""
    return errors


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each local target, with its anchor."""
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code):
        yield (page.parent / path).resolve() if path else page, anchor


class Manual(unittest.TestCase):
    maxDiff = None
    blocks = [block for page in PAGES for block in blocks_in(page, page.read_text())]

    def test_c_and_cpp_compile(self):
        self.assertLessEqual({"c", "cpp"}, {block.language for block in self.blocks})
        errors = compiler_errors(self.blocks)
        self.assertFalse(errors, f"\n{errors}")

    def test_a_wrong_fragment_is_found_with_its_line(self):
        text = "<!-- given: rknn_context context; -->\n```c\n\nrknn_run(context);\n```\n"
        errors = compiler_errors(list(blocks_in(ROOT / "page.md", text)))
        self.assertRegex(errors, r"page\.md:4:\d+: error: too few arguments")

    def test_python_compiles_and_runs(self):
        for block in (block for block in self.blocks if block.language == "python"):
            with self.subTest(page=block.page.name, line=block.line):
                compile(block.code, block.page, "exec")
                if block.note == "run":
                    command = [sys.executable, "-c", block.code]
                    done = subprocess.run(
                        command, cwd=ROOT, capture_output=True, text=True, check=False
                    )
                    self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_links_lead_somewhere(self):
        broken = [
            f"{page.name}: {target.name}#{anchor}"
            for page in PAGES
            for target, anchor in links_of(page)
            if not target.exists()
            or (anchor and target.suffix == ".md" and anchor not in anchors_of(target))
        ]
        self.assertEqual(broken, [])

    def test_the_pictures_are_those_that_the_script_draws_now(self):
        script = ROOT / "tools" / "draw_manual_pictures.py"
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        options = ["--build", os.environ["OUTCROP_BUILD"], "--output", folder]
        subprocess.run([sys.executable, script, *options], check=True)
        for name in ("demo.svg", "speed.svg"):
            is_current = filecmp.cmp(folder / name, ROOT / "docs/pictures" / name, shallow=False)
            self.assertTrue(is_current, f"{name} is stale: run tools/{script.name}")

    def test_the_readme_lists_every_page(self):
        listed = {target for target, _ in links_of(PAGES[0])}
        self.assertEqual([page.name for page in PAGES[1:] if page not in listed], [])


if __name__ == "__main__":
    unittest.main()
