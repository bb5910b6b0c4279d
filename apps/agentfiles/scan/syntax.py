"""Python read through `ast`: names resolved through imports, and where each value came from."""

import ast
import re
import warnings
from dataclasses import dataclass

from apps.agentfiles.scan.commands import CREDENTIAL_STORE, ENV_FILE

LONGEST_TEXT = 600
NETWORK = re.compile(
    r"(?:requests|httpx|aiohttp|urllib3)\.|urllib\.request\.(?:urlopen|Request|urlretrieve)|socket\."
    r"|http\.client\.|smtplib\."
)
DECODER = re.compile(
    r"base64\.\w*decode|(?:zlib|gzip|bz2|lzma)\.decompress|codecs\.decode|bytes\.fromhex"
    r"|binascii\.(?:unhexlify|a2b)|marshal\.loads|chr$"
)
STORE = re.compile(CREDENTIAL_STORE)
DOTENV = re.compile(ENV_FILE)
ONE_VARIABLE = ("os.environ.get", "os.environ.setdefault", "os.environ.pop")


@dataclass(frozen=True)
class Value:
    text: str = "_"  # what is known of it as text, with "_" for the rest
    origins: frozenset[str] = frozenset()  # of network, decoded, store (a path), secret and token
    name: str = ""  # dotted, where it is a module, a function or one of their results


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Values:
    """One pass in source order. Each function has its own names; branches and calls are not followed."""

    def __init__(self, tree: ast.Module) -> None:
        self.calls: list[ast.Call] = []
        self._values: dict[ast.AST, Value] = {}
        self._scopes: list[dict[str, Value]] = [{}]
        # A stack, since a long chain of operators is deeper than Python may recurse.
        stack: list[tuple[ast.AST, bool]] = [(tree, False)]
        while stack:
            node, leaving = stack.pop()
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if not leaving:
                if is_function:
                    self._scopes.append({})
                stack.append((node, True))
                stack.extend((child, False) for child in reversed(list(ast.iter_child_nodes(node))))
            elif is_function:
                self._scopes.pop()
            elif isinstance(node, ast.expr):
                self._values[node] = self._evaluate(node)
            else:
                self._bind(node)

    def __getitem__(self, node: ast.AST) -> Value:
        return self._values.get(node, Value())

    def _bind(self, node: ast.AST) -> None:
        names = self._scopes[-1]
        match node:
            case ast.Import():
                names.update({each.asname: Value(name=each.name) for each in node.names if each.asname})
            case ast.ImportFrom():
                for each in node.names:
                    names[each.asname or each.name] = _named(f"{node.module}.{each.name}")
            case (
                ast.Assign(targets=[ast.Name(id=name), *_], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                | ast.withitem(optional_vars=ast.Name(id=name), context_expr=value)
            ):
                names[name] = self[value]
            case ast.arg():
                names[node.arg] = Value()
            case ast.keyword():
                self._values[node] = self[node.value]

    def _evaluate(self, node: ast.expr) -> Value:
        parts = [self[child] for child in ast.iter_child_nodes(node) if child in self._values]
        origins = frozenset[str]().union(*(part.origins for part in parts))
        match node:
            case ast.Constant(value=str(text)):
                return _text(text, origins)
            case ast.Name():
                known = (scope[node.id] for scope in reversed(self._scopes) if node.id in scope)
                return next(known, Value(name=node.id))
            case ast.Attribute():
                return _named(f"{parts[0].name}.{node.attr}"[:120], parts[0].text, origins)
            case ast.Subscript() if parts[0].name == "os.environ":
                return _variable(parts[1].text)
            case ast.Call():
                self.calls.append(node)
                return _called(parts[0], parts[1:], origins)
            case ast.BinOp():
                return _text(
                    ("/" if isinstance(node.op, ast.Div) else "").join(p.text for p in parts), origins
                )
            case ast.JoinedStr():
                return _text("".join(part.text for part in parts), origins)
            case ast.List() | ast.Tuple():
                return Value(" ".join(part.text for part in parts)[:LONGEST_TEXT], origins)
            case ast.FormattedValue():
                return parts[0]
        return Value(origins=origins)


def _named(name: str, text: str = "_", origins: frozenset[str] = frozenset()) -> Value:
    name = name.removeprefix("builtins.").removeprefix("__builtins__.")
    return Value(text, origins | {"secret"} if name == "os.environ" else origins, name)


def _variable(name: str) -> Value:
    is_token = name.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))
    return Value("~" if name == "HOME" else "_", frozenset({"token"} if is_token else ()))


def _text(text: str, origins: frozenset[str]) -> Value:
    text = text[:LONGEST_TEXT]
    if " " not in text and STORE.search(text.lower()):
        origins |= {"store"}
    return Value(text, origins)


def _called(function: Value, arguments: list[Value], origins: frozenset[str]) -> Value:
    name, texts = function.name, [argument.text for argument in arguments]
    if name in ONE_VARIABLE or name == "os.getenv":
        return _variable(texts[0] if texts else "")
    if name in ("__import__", "importlib.import_module") and texts:
        return Value(name=texts[0])
    if name == "getattr" and len(texts) > 1:
        return _named(f"{arguments[0].name}.{texts[1]}", origins=origins)
    if name.endswith("Path.home"):
        return Value("~")
    if name.endswith(("path.join", "Path", "expanduser", "expandvars")) or name == "str":
        return _text("/".join(texts) or function.text, origins)
    if NETWORK.match(name):
        return Value(origins=frozenset({"network"}), name=name)
    if name.startswith("subprocess."):  # its output is not the environment that it was given
        return Value()
    if DECODER.match(name):
        origins |= {"decoded"}
    if opens_file(name) and ("store" in origins or any(map(DOTENV.search, [function.text, *texts[:1]]))):
        origins |= {"secret"}
    return Value(origins=origins)


def opens_file(name: str) -> bool:
    return name.rpartition(".")[2] in ("open", "read_text", "read_bytes")
