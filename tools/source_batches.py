"""Groups C++ files into batches that mean the same when compiled as one file.

Most of a compiler's time goes into headers and their templates, which a batch reads once. Files
share a batch only if neither can see a name of the other's, so no source needs to know of batches.
The scan relies on clang-format, which starts each declaration of a namespace in the first column.

As a command it reads lines of `TARGET<tab>FILE`, and prints `TARGET<tab>FILE<tab>BATCH`.
"""

import functools
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATH = [ROOT / name for name in ("include", "src", "tools", "examples", "tests")]
# Beyond this a batch saves little more, and keeps the other cores waiting at the end of a build.
LARGEST_BATCH_IN_LINES = 8000

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bR"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S
)
TEMPLATE_ARGUMENTS_OR_ATTRIBUTE = re.compile(r"<[^<>;{}]*>|\[\[.*?\]\] ?|alignas\(\w+\)")
DECLARATION = re.compile(r"^(?:\w[^(={;\[]*?)?(?<![:\w])(\w+)\s*(?:[(={;\[]|:\s|final\b)", re.M)
ALIAS = re.compile(r"^using [\w:]+::(\w+);", re.M)
OPEN_ENUM = re.compile(r"^enum (?!class)[^{;]*\{([^}]*)\}", re.M)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
FILE_LOCAL = re.compile(r"^(?:static|const|constexpr|using|struct|class|namespace \w+ =) .*", re.M)
NAME_BUT_NO_MEMBER = re.compile(r"(?<![.\w])(?<!->)[A-Za-z_]\w*")
LEAKS_ONWARDS = re.compile(r"^(?:using namespace|#define|#undef|template <>)", re.M)
KEYWORDS = {"namespace", "static_assert", "enum", "struct", "TEST_CASE", "TEST_CASE_METHOD"}


def declared_in(text: str) -> set[str]:
    code = COMMENT_OR_LITERAL.sub("", text)
    replaced = 1
    while replaced:
        code, replaced = TEMPLATE_ARGUMENTS_OR_ATTRIBUTE.subn("", code)
    enumerators = re.findall(r"[A-Za-z_]\w*", " ".join(OPEN_ENUM.findall(code)))
    return {*DECLARATION.findall(code), *ALIAS.findall(code), *enumerators} - KEYWORDS


@functools.cache
def included_by(file: Path) -> frozenset[Path]:
    """The project's own headers, however deep."""
    headers: set[Path] = set()
    for name in re.findall(r'^#include "(.*)"', file.read_text(), re.M):
        places = (folder / name for folder in (file.parent, *INCLUDE_PATH))
        header = next((place.resolve() for place in places if place.is_file()), None)
        if header:
            headers |= {header, *included_by(header)}
    return frozenset(headers)


@functools.cache
def names_of(header: Path) -> set[str]:
    return declared_in(header.read_text())


@dataclass(frozen=True)
class Source:
    path: Path
    lines: int
    private: set[str]
    mentioned: set[str]
    from_headers: set[str]
    stands_alone: bool

    @staticmethod
    def scan(path: Path) -> "Source":
        text = path.read_text()
        private = [*UNNAMED_NAMESPACE.findall(text), *FILE_LOCAL.findall(text)]
        headers = included_by(path)
        code = COMMENT_OR_LITERAL.sub("", text)
        return Source(
            path=path,
            lines=text.count("\n"),
            private=declared_in("\n".join(private)),
            mentioned=set(NAME_BUT_NO_MEMBER.findall(code)),
            from_headers=set().union(*map(names_of, headers)),
            stands_alone=bool(LEAKS_ONWARDS.search(code))
            or any(UNNAMED_NAMESPACE.search(header.read_text()) for header in headers),
        )

    def may_follow(self, earlier: "Source") -> bool:
        return not (
            self.stands_alone
            or earlier.stands_alone
            or earlier.private & (self.mentioned | (self.from_headers - earlier.from_headers))
            or self.private & (earlier.from_headers - self.from_headers)
        )


def form_batches(files: Iterable[Path]) -> list[list[Path]]:
    """The files must have the same flags, and keep their order within a batch."""
    batches: list[list[Source]] = []
    for source in map(Source.scan, files):
        for batch in batches:
            has_room = (
                sum(member.lines for member in batch) + source.lines <= LARGEST_BATCH_IN_LINES
            )
            if has_room and all(source.may_follow(member) for member in batch):
                batch.append(source)
                break
        else:
            batches.append([source])
    return [[source.path for source in batch] for batch in batches]


def main() -> None:
    targets: dict[str, dict[Path, str]] = defaultdict(dict)
    for line in sys.stdin:
        target, file = line.rstrip("\n").split("\t")
        targets[target][Path(file).resolve()] = file
    for target, files in targets.items():
        for batch in form_batches(files):
            if len(batch) > 1:
                name = f"{target}_{batch[0].parent.name}_{batch[0].stem}"
                print(*(f"{target}\t{files[path]}\t{name}" for path in batch), sep="\n")


if __name__ == "__main__":
    main()
