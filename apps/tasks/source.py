"""Reads source code just far enough to find its words, its strings and what it defines."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from apps.core.text import one_line

HASH_COMMENTED = (
    ".py",
    ".pyi",
    ".rb",
    ".sh",
    ".bash",
    ".pl",
    ".r",
    ".ex",
    ".exs",
    ".jl",
    ".toml",
    ".yaml",
    ".yml",
)
WORD = re.compile(r"[^\W\d]\w*")
_STRING = (
    r"""(?P<string>"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
)
_HASH_TOKEN = re.compile(rf"(?P<comment>#.*)|{_STRING}|\w+|\S")
_SLASH_TOKEN = re.compile(rf"(?P<comment>//.*|/\*[\s\S]*?(?:\*/|\Z))|{_STRING}|\w+|\S")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'", "`": "`"}
# The first line of a definition in Go, Rust, JavaScript or TypeScript.
_DEFINITION = re.compile(
    r"""
    (?:(?:export|default|declare|abstract|async|unsafe|pub(?:\([\w ]+\))?)\s+)*+
    (?: func\s+(?:\([^)]*\)\s*)?(?P<go>\w+)
      | (?:function\*?|(?:const\s+)?fn|class|interface|type|struct|enum|trait)\s+(?P<keyword>\w+)
      | (?:const|let|var)\s+(?P<arrow>\w+)\s*=\s*(?:async\s*)?(?:function\b|\([^)]*\)\s*=>)
      | (?:(?:static|get|set|public|private|protected)\s+)*+
        (?!(?:if|for|while|switch|catch|return|func|function)\b)(?P<method>\w+)\([^()'"`]*\)(?::[^={]+)?\s*\{$
    )""",
    re.VERBOSE,
)
MOST_SIGNATURE_LINES = 12
PROJECT_FILE = "<project>"
TELLING_DECORATORS = ("property", "classmethod", "staticmethod", "dataclass")

# Python warns of escapes such as "\d" in the code that it parses, which are not ours to mend.
warnings.filterwarnings("ignore", module=PROJECT_FILE)


@dataclass(frozen=True)
class Definition:
    name: str
    owner: str  # the class that holds it, if one does
    signature: str
    summary: str = ""  # the first paragraph of its docstring, or of the comment above it
    lines: range = range(0)  # counted from 1


@dataclass(frozen=True)
class Literal:
    text: str
    lines: range


def is_same_program(path: str, before: str, after: str) -> bool:
    """Whether the two differ in nothing but layout, comments and quotation marks."""
    if _names(path, before) != _names(path, after):  # this settles most, and far sooner than parsing
        return False
    old, new = python_tree(path, before), python_tree(path, after)
    if old and new:
        return _without_docstrings(before) == _without_docstrings(after)
    if PurePosixPath(path).suffix in (".py", ".yaml", ".yml"):  # their indentation has a meaning
        return before == after
    return _essence(path, before) == _essence(path, after)


def words(path: str, text: str) -> set[str]:
    """The names in its code, without those in comments and strings."""
    return set(_names(path, text))


def without_prose(path: str, text: str) -> str:
    """With its comments and its strings of several lines taken out, and every other line in its place."""

    def kept(token: re.Match[str]) -> str:
        is_prose = token.lastgroup == "comment" or "\n" in token[0] or token[0].startswith('"""')
        return "\n" * token[0].count("\n") if is_prose else token[0]

    return _token_pattern(path).sub(kept, text)


def literals(path: str, text: str) -> list[Literal]:
    """Its strings, without docstrings. Each fixed part of an f-string is one."""
    if tree := python_tree(path, text):
        parents = (node for node in ast.walk(tree) if not _is_docstring(node))
        return [
            Literal(node.value, _span(node))
            for parent in parents
            for node in ast.iter_child_nodes(parent)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
    found, line, position = [], 1, 0
    for token in _tokens(path, text):
        if token.lastgroup == "string":
            line += text.count("\n", position, token.start())
            position = token.start()
            found.append(Literal(_unquoted(token[0]), range(line, line + token[0].count("\n") + 1)))
    return found


def definitions(path: str, text: str) -> list[Definition]:
    tree = python_tree(path, text)
    return list(_python_definitions(tree, "") if tree else _braced_definitions(text.split("\n")))


def arguments_at(path: str, text: str, start: int) -> tuple[list[str], int]:
    """The arguments of the call whose bracket ends at `start`, and the position after the call."""
    arguments, depth = [], 0
    for token in _token_pattern(path).finditer(text, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0 or (depth == 0 and token[0] == ","):
            arguments.append(text[start : token.start()].strip())
            start = token.end()
        if depth < 0:
            return [each for each in arguments if each], start
    return [], start


@lru_cache(maxsize=16)
def python_tree(path: str, text: str) -> ast.Module | None:
    """None for another language, or for syntax that this Python does not know. Callers must not change it."""
    if not path.endswith((".py", ".pyi")):
        return None
    try:
        return ast.parse(text, PROJECT_FILE)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _without_docstrings(text: str) -> str:
    tree = ast.parse(text, PROJECT_FILE)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    try:
        return ast.dump(tree)
    except RecursionError:  # an expression with hundreds of terms
        return text


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _span(node: ast.stmt | ast.expr) -> range:
    decorators = getattr(node, "decorator_list", [])
    return range(min(each.lineno for each in [node, *decorators]), (node.end_lineno or node.lineno) + 1)


def _python_definitions(parent: ast.Module | ast.ClassDef, owner: str) -> Iterator[Definition]:
    for node in parent.body:
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        summary = one_line((ast.get_docstring(node) or "").partition("\n\n")[0])
        yield Definition(node.name, owner, _python_signature(node), summary, _span(node))
        if isinstance(node, ast.ClassDef):
            yield from _python_definitions(node, node.name)


def _python_signature(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    marks = [ast.unparse(each) for each in node.decorator_list]
    kept = "".join(f"@{mark} " for mark in marks if mark.startswith(TELLING_DECORATORS))
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        head = f"class {node.name}({bases})" if bases else f"class {node.name}"
        # The fields of a data class are its parameters.
        fields = "; ".join(ast.unparse(each) for each in node.body if isinstance(each, ast.AnnAssign))
        is_data = any("dataclass" in mark for mark in marks) or "Named" in bases or "Model" in bases
        return f"{kept}{head}: {fields}" if fields and is_data else head
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returned = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{kept}{keyword} {node.name}({ast.unparse(node.args)}){returned}"


def _braced_definitions(lines: list[str]) -> Iterator[Definition]:
    owner = ""
    for index, line in enumerate(lines):
        match = _DEFINITION.match(line.strip()) if len(line) < 500 else None
        if not match or not match.lastgroup:
            continue
        name, is_nested = match[match.lastgroup], line[0].isspace()
        if not is_nested:
            owner = name if "class " in line else ""
        elif match.lastgroup == "arrow":
            continue  # a local of some function
        signature = _up_to_body("\n".join(lines[index : index + MOST_SIGNATURE_LINES]))
        span = range(index + 1, end_of_block(lines, index) + 2)
        yield Definition(name, owner if is_nested else "", signature, _comment_above(lines, index), span)


def _up_to_body(text: str) -> str:
    depth = 0
    for position, letter in enumerate(text):
        depth += (letter in "([") - (letter in ")]")
        opens_body = letter == "{" and not text[:position].endswith(("interface", "struct"))
        if depth == 0 and (opens_body or letter in ";\n" or text.startswith("=>", position)):
            return one_line(text[:position])
    return one_line(text.partition("\n")[0])


def end_of_block(lines: list[str], start: int) -> int:
    """The line that closes it, which formatters indent as they do the line that opens it."""
    if not lines[start].rstrip().endswith(("{", "(", ",", "[")):
        return start
    indent = lines[start].removesuffix(lines[start].lstrip())
    for index in range(start, len(lines)):
        if lines[index].startswith((f"{indent}}}", f"{indent})")) and not lines[index].endswith(("{", "(")):
            return index
    return start


def _comment_above(lines: list[str], index: int) -> str:
    start = index
    while start and lines[start - 1].lstrip().startswith(("//", "/*", "*")):
        start -= 1
    text = "\n".join(line.strip().lstrip("/*").removesuffix("*/").strip() for line in lines[start:index])
    return one_line(re.split(r"\n\n|\n@", f"\n{text.strip()}")[0])


def _token_pattern(path: str) -> re.Pattern[str]:
    return _HASH_TOKEN if path.lower().endswith(HASH_COMMENTED) else _SLASH_TOKEN


def _tokens(path: str, text: str) -> Iterator[re.Match[str]]:
    return _token_pattern(path).finditer(text)


def _names(path: str, text: str) -> list[str]:
    return [token[0] for token in _tokens(path, text) if not token.lastgroup and token[0].isidentifier()]


def _essence(path: str, text: str) -> list[str]:
    kept: list[str] = []
    for token in _tokens(path, text):
        if token[0] in ")]}" and kept[-1:] == [","]:
            kept.pop()
        if token.lastgroup == "string":
            kept.append(repr(_unquoted(token[0])))
        elif token.lastgroup != "comment" and token[0] != ";":
            kept.append(token[0])
    return kept


def _unquoted(string: str) -> str:
    marks = 3 if len(string) >= 6 and string.startswith(('"""', "'''")) else 1
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), string[marks:-marks])
