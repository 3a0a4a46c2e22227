"""Holds the public headers and the libraries' symbols against a list of what has been released.

Each line of the list is one fact, such as a field's type and offset. A fact that changes or goes is
a failure, and a new one is not. Clang lays the headers out for each processor, and builds nothing.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf"]
LIBRARIES = ["librknnrt.so", "librknn_text.so"]
SYSTEM_HEADERS = "#include <stddef.h>\n#include <stdint.h>\n"
PREFACE = """\
# What released programs rely on. `make test-abi` checks it, and `make extend-abi` adds to it.
# Where processors differ, a line has x86-64 | aarch64 | armhf.
"""

# From a subject, such as "field rknn_input.buf", to what holds for it.
Facts = dict[str, str]
# A node of Clang's syntax tree.
Node = dict[str, Any]
# In a fact's text, a C expression that stands for its value.
EXPRESSION = re.compile(r"\{(.*?)\}")


def clang(target: str, source: str, *options: str) -> str:
    command = ["clang", "-target", target, "-ffreestanding", "-x", "c", *options, "-"]
    return subprocess.check_output(command, input=source, text=True)


def declarations_in(target: str, source: str) -> list[Node]:
    tree = json.loads(clang(target, source, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    return list(tree["inner"])


def children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def describe_struct(name: str, struct: Node) -> Iterator[tuple[str, str]]:
    fields = children(struct, "FieldDecl")
    # A program tells how much of such a struct it knows, so fields may be added at the end.
    may_grow = fields[0]["name"] == "struct_size"
    extent = "may grow" if may_grow else f"{len(fields)} fields in {{sizeof({name})}} bytes"
    yield f"struct {name}", extent
    for field in fields:
        place = f"{field['type']['qualType']} at {{offsetof({name}, {field['name']})}}"
        yield f"field {name}.{field['name']}", place


def describe_declarations(target: str, source: str) -> Iterator[tuple[str, str]]:
    foreign_count = len(declarations_in(target, SYSTEM_HEADERS))
    nodes = declarations_in(target, source)[foreign_count:]
    typedef_names = {
        elaborated["ownedTagDecl"]["id"]: node["name"]
        for node in nodes
        for elaborated in children(node, "ElaboratedType")
        if "ownedTagDecl" in elaborated
    }
    for node in nodes:
        kind, name = node["kind"], typedef_names.get(node["id"], node.get("name"))
        if kind == "FunctionDecl":
            yield f"function {name}", node["type"]["qualType"]
        elif kind == "TypedefDecl":
            yield f"typedef {name}", node["type"]["qualType"]
        elif kind == "RecordDecl" and children(node, "FieldDecl"):
            has_typedef = node["id"] in typedef_names
            yield from describe_struct(name if has_typedef else f"{node['tagUsed']} {name}", node)
        for constant in children(node, "EnumConstantDecl"):
            yield f"enum {name}.{constant['name']}", f"{{{constant['name']}}}"


def describe_macros(target: str, source: str) -> Iterator[tuple[str, str]]:
    definitions = clang(target, source, "-E", "-dD")
    for name, body in re.findall(r"^#define (RKNN_\w+) (.+)", definitions, re.M):
        is_number = not re.search(r'"|__attribute__', body)
        yield f"macro {name}", f"{{{name}}}" if is_number else body


def evaluate(target: str, source: str, expressions: list[str]) -> dict[str, str]:
    table = f"const long long values[] = {{{', '.join(expressions)}}};"
    code = clang(target, source + table, "-S", "-emit-llvm", "-o", "-")
    line = next(line for line in code.splitlines() if line.startswith("@values"))
    return dict(zip(expressions, re.findall(r"i64 (-?\d+)", line), strict=True))


def facts_for(target: str, include: Path) -> Facts:
    headers = sorted(include.resolve().glob("*.h"))
    source = SYSTEM_HEADERS + "".join(f'#include "{header}"\n' for header in headers)
    facts = dict([*describe_macros(target, source), *describe_declarations(target, source)])
    values = evaluate(target, source, EXPRESSION.findall("\n".join(facts.values())))
    return {
        subject: EXPRESSION.sub(lambda found: values[found[1]], text)
        for subject, text in facts.items()
    }


def facts_of_headers(include: Path) -> Facts:
    by_target = [facts_for(target, include) for target in TARGETS]
    facts = {}
    for subject in (subject for one in by_target for subject in one):
        texts = [one.get(subject, "absent") for one in by_target]
        facts[subject] = texts[0] if len(set(texts)) == 1 else " | ".join(texts)
    return facts


def facts_of_libraries(build: Path) -> Facts:
    return {
        f"symbol {symbol}": library
        for library in LIBRARIES
        for symbol in subprocess.check_output(
            ["nm", "-D", "--defined-only", "-j", build / library], text=True
        ).split()
    }


def read_facts(path: Path) -> Facts:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return dict(line.split(": ", 1) for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with the libraries")
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    parser.add_argument("--list", type=Path, default=ROOT / "tests/abi/released.txt")
    parser.add_argument("--extend", action="store_true", help="add the new facts to the list")
    arguments = parser.parse_args()

    released = read_facts(arguments.list)
    current = facts_of_headers(arguments.include) | facts_of_libraries(arguments.build)
    broken = [subject for subject, text in released.items() if current.get(subject) != text]
    for subject in broken:
        print(f"{subject} was {released[subject]}, and is {current.get(subject, 'gone')}")
    if broken:
        print("Released programs would break. Keep these as they were, and add new names.")
        return 1
    added = len(current) - len(released)
    if arguments.extend:
        lines = [f"{subject}: {text}\n" for subject, text in current.items()]
        arguments.list.write_text(PREFACE + "".join(lines))
    print(f"ABI: all {len(released)} released facts hold, and {added} are new")
    return 0


if __name__ == "__main__":
    sys.exit(main())
