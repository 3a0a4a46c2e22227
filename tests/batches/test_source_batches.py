"""Files whose meaning would change if they were compiled as one must get batches of their own."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))

from source_batches import form_batches

HEADER = "struct Task {};\n"


def private(code):
    return f"namespace {{\n{code}\n}}  // namespace\n"


def share_a_batch(*texts):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "task.h").write_text(HEADER)
        files = [Path(folder) / f"{number}.cpp" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return form_batches(files) == [files]


class Batches(unittest.TestCase):
    def test_unrelated_files_share_one(self):
        first = private("int scale(int value) { return value; }")
        self.assertTrue(share_a_batch(first, private("int shift(int value) { return value; }")))
        self.assertTrue(share_a_batch(first, '// scale\nint f() { return a.scale("scale"); }'))

    def test_no_later_file_mentions_a_private_name(self):
        for declaration in (
            private("int scale(int);"),
            private("template <typename T>\nstd::map<T, std::pair<T, T>> scale(T x) {}"),
            private("[[nodiscard]] const char* scale() {}"),
            private("constexpr int scale[] = {1};"),
            private("class scale final : public Base {};"),
            private("enum { first, scale };"),
            private("using other::scale;"),
            "static int scale = 0;\n",
            "using scale = int;\n",
        ):
            with self.subTest(declaration):
                self.assertFalse(share_a_batch(declaration, "auto f() { return scale(1.5); }"))

    def test_no_private_name_meets_the_other_file_s_header(self):
        files = [private("struct Task {};"), '#include "task.h"\n']
        self.assertFalse(share_a_batch(*files))
        self.assertFalse(share_a_batch(*reversed(files)))

    def test_macros_and_using_directives_reach_no_other_file(self):
        for line in ("#define SIZE 1\n", "using namespace std;\n"):
            self.assertFalse(share_a_batch(line, "int f();"))


if __name__ == "__main__":
    unittest.main()
