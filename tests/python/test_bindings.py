"""The ctypes forms of the headers. The compiler is the judge."""

import ctypes
import re
import subprocess
import unittest

from helpers import ROOT

from outcrop import _rknn_api, _rknn_ext, _rknn_text

# With the prefix of their C names.
MODULES = {_rknn_api: "rknn", _rknn_ext: "rknn_ext", _rknn_text: "rknn_text"}


def checks_of(module, prefix):
    for name, struct in vars(module).items():
        if hasattr(struct, "_fields_"):
            c_name = prefix + re.sub("([A-Z])", r"_\1", name).lower()
            yield f"sizeof({c_name}) == {ctypes.sizeof(struct)}"
            for field, kind in struct._fields_:
                yield f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}"
                yield f"sizeof({c_name}::{field}) == {ctypes.sizeof(kind)}"


class Bindings(unittest.TestCase):
    def test_the_structs_are_those_of_the_headers(self):
        checks = [f"RKNN_QUERY_{query.name} == {query.value}" for query in _rknn_api.Query]
        for module, prefix in MODULES.items():
            checks += checks_of(module, prefix)
        self.assertGreater(len(checks), 200)
        lines = [f"#include <{module.__name__.split('._')[1]}.h>" for module in MODULES]
        lines += [f"static_assert({check});" for check in checks]
        compiler = ["g++", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
        subprocess.run(compiler, input="\n".join(lines), text=True, check=True)


if __name__ == "__main__":
    unittest.main()
