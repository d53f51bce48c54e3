"""Prints a public header with its plain comments turned into Doxygen's: doxygen_filter.py FILE.

The first comment describes the file. One on lines of its own describes the declarations below it,
up to the next blank line or comment; in a struct or an enum, only the next member. One at the end
of a line describes that line. Such members may go without a comment, and nothing else may.

Lines keep their numbers, so that Doxygen's warnings point into the header.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

COMMENT = re.compile(r"/\*(.*?)\*/", re.DOTALL)
NAME = re.compile(r"(?<![\w/.:\"])(?:cleave|CLEAVE)_\w+\b(?!\.h)")
# A macro, a function, a type or an enumerator.
DEFINITION = re.compile(
    r"^#define \w+|^CLEAVE_API [^(]*|^} \w+|^typedef .*|^    CLEAVE_\w+(?= =|,|$)", re.MULTILINE
)
NO_DECLARATION = re.compile(r"}|#(?!define)|\w+:$|namespace |extern \"|__extension__ ")
# What starts and what ends a run of lines, for prose, list items and code.
TAGS = {"text": ("", ""), "list": ("<ul>", "</ul>"), "code": ('<pre class="fragment">', "</pre>")}


def defined_names(folder: Path) -> set[str]:
    sources = (COMMENT.sub("", header.read_text()) for header in folder.glob("*.h"))
    return {n for source in sources for d in DEFINITION.findall(source) for n in NAME.findall(d)}


def escape(text: str, names: set[str]) -> str:
    text = re.sub(r"[\\@&#%<>]|--", r"\\\g<0>", text)
    text = re.sub(r"`([^`]+)`", r"<tt>\1</tt>", text)
    return NAME.sub(lambda n: rf'\ref {n[0]} "{n[0]}"' if n[0] in names else n[0], text)


def markup(comment: str, names: set[str]) -> str:
    """The comment on one line, with tags for its paragraphs, lists and code."""
    first, *rest = comment.rstrip().split("\n")
    result, kind = "", "text"
    for line in (first.strip(), *(re.sub(r"^ *\* ?", "", line) for line in rest)):
        before, is_item = kind, line.startswith("  - ")
        if not line.startswith("  "):
            kind = "text"
        elif kind == "text":
            kind = "list" if is_item else "code"
        if kind != before:
            result += TAGS[before][1] + TAGS[kind][0]
        if kind == "code":
            result += escape(line, names) + "<br>"
        elif is_item:
            result += "<li>" + escape(line[4:], names) + " "
        else:
            result += escape(line, names) + " " if line else "<p>"
    return result + TAGS[kind][1]


def lines_of(source: str, names: set[str]) -> Iterator[tuple[str, str]]:
    """Each line's code, and the comment that ends on it."""
    comments = iter([markup(comment, names) for comment in COMMENT.findall(source)])
    for line in COMMENT.sub(lambda c: "\n" * c[0].count("\n") + "\0", source).split("\n"):
        yield line.replace("\0", ""), " ".join(next(comments) for _ in range(line.count("\0")))


def as_doxygen(*comments: str) -> str:
    text = "<p>".join(filter(None, comments))
    return f"/** {text} */" if text else ""


def block_opened_by(statement: str) -> str:
    if re.match(r"(typedef |__extension__ )?(struct|union|enum)\b", statement):
        return "members"
    is_scope = re.match(r'(template <.*> )?class |namespace |extern "', statement)
    return "declarations" if is_scope else "code"


def convert(source: str, names: set[str]) -> Iterator[str]:
    blocks = ["declarations"]
    above = for_member = statement = ""
    has_title = False
    for code, comment in lines_of(source, names):
        words = code.partition("//")[0].strip()
        if not words:
            yield f"/** @file \\ilinebr {comment} */" if comment and not has_title else ""
            if blocks[-1] == "members":
                for_member = comment
            else:
                above = comment if has_title else ""
            has_title = has_title or bool(comment)
            continue
        if statement or blocks[-1] == "code" or NO_DECLARATION.match(words):
            yield code
        elif blocks[-1] == "members":
            # Doxygen wants a comment, if only an invisible one, for each name that is declared.
            mark, for_member = as_doxygen(for_member, comment) or "/** &zwj; */", ""
            yield mark + (code if "(" in code else code.rstrip().replace(", ", f", {mark}"))
        else:
            yield as_doxygen(above, comment) + code
        statement = f"{statement} {words}".strip()
        if statement.startswith("#"):
            statement = statement if words.endswith("\\") else ""
            continue
        if words.startswith("}"):
            blocks.pop()
        if words.endswith("{"):
            blocks.append("code" if blocks[-1] == "code" else block_opened_by(statement))
        if words.endswith((";", "{", "}", ":")) or blocks[-1] == "members":
            statement = ""


if __name__ == "__main__":
    path = Path(sys.argv[1])
    print("\n".join(convert(path.read_text(), defined_names(path.parent))))
