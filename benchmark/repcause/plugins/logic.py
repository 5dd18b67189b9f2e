"""A hash of what Python source does, which no comment, docstring or formatting changes.

Results store it, so it must be the same on every Python and in every release. `ast.dump` is not.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache

# The `u` before a string, and what a name is used for, which its place says already.
IDLE_FIELDS = ("kind", "ctx")


@lru_cache(maxsize=256)  # the baselines share most of their modules
def parsed(source: bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None  # The job that imports the file reports it, with the line.


@lru_cache(maxsize=256)
def logic_of(source: bytes) -> bytes:
    """The syntax tree as text; what is no Python stays as it is."""
    tree = parsed(source)
    return " ".join(_words(tree)).encode() if tree else source


def logic_hash(name: str, content: bytes) -> str:
    """Of a file of any kind."""
    return hashlib.sha256(logic_of(content) if name.endswith(".py") else content).hexdigest()


def _words(tree: ast.AST) -> Iterator[str]:
    """Each node with the sizes of its fields, and then their contents."""
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            yield f"={hex(item.value) if type(item.value) is int else ascii(item.value)}"
        elif isinstance(item, ast.AST):
            yield type(item).__name__
            for name, children in _fields(item):
                yield f"{name}:{len(children)}"
                pending += children
        else:
            yield ascii(item)


def _fields(node: ast.AST) -> Iterator[tuple[str, list[object]]]:
    """Empty fields are left out, since newer Pythons add some."""
    for name, value in sorted(ast.iter_fields(node)):
        if name in IDLE_FIELDS or value is None:
            continue
        children = value if isinstance(value, list) else [value]
        if isinstance(node, ast.JoinedStr):
            children = _joined(children)
        if children := [child for child in children if not _does_nothing(child)]:
            yield name, children


def _does_nothing(node: object) -> bool:
    """A docstring, or the `pass` or `...` that takes its place."""
    is_lone_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_lone_constant or isinstance(node, ast.Pass)


def _joined(parts: list[ast.AST]) -> list[object]:
    """The texts of an f-string, which Pythons cut differently, and the values between them."""
    texts, values = [""], []
    for part in parts:
        if isinstance(part, ast.Constant):
            texts[-1] += str(part.value)
        else:
            texts.append("")
            values.append(part)
    return [*texts, *values]
