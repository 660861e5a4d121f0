"""Gathering some of fsreg's own source into one file, so that an export runs the code that fsreg runs."""

import ast
import copy
import functools
import importlib
import inspect
import symtable
from collections.abc import Iterator


@functools.cache
def bundled(module: str, name: str) -> str:
    """The source of a class with all its methods, after all that it needs from fsreg and its other imports.

    Of other classes, only the methods whose names are used are kept.

    >>> source = bundled("fsreg.data.preprocessing.steps", "Snv")
    >>> "def selector" in source, "def kind" in source, "scipy" in source
    (True, False, False)
    """
    used = {getattr(part, "name", "") for part in ast.walk(_bindings(module)[name])}
    while True:
        found: dict[str, ast.stmt] = {}
        _gather(module, name, used, found, {})
        parts = (part for statement in found.values() for part in ast.walk(statement))
        if not (more := {part.attr for part in parts if isinstance(part, ast.Attribute)} - used):
            break
        used |= more
    imports = [ast.unparse(its) for its in found.values() if isinstance(its, ast.Import | ast.ImportFrom)]
    # One statement may bind several names.
    rest = dict.fromkeys(source for source in map(ast.unparse, found.values()) if source not in imports)
    return "\n\n\n".join(["\n".join(sorted(imports)), *rest])


def _gather(
    module: str, name: str, used: set[str], found: dict[str, ast.stmt], origins: dict[str, str]
) -> None:
    """Add a name's statement to `found`, after those of the names that it needs."""
    statement = _bindings(module).get(name)
    if statement is None:
        return
    if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("fsreg."):
        _gather(str(statement.module), name, used, found, origins)
        return
    source = ast.unparse(statement)
    if name in origins:
        assert origins[name] == source, f"Two bundled modules define {name}."
        return
    origins[name] = source
    statement = _trimmed(statement, used)
    for needed in _globals(symtable.symtable(ast.unparse(statement), module, "exec")):
        _gather(module, needed, used, found, origins)
    found[name] = statement


@functools.cache
def _bindings(module: str) -> dict[str, ast.stmt]:
    """The statement that binds each of a module's names."""
    found: dict[str, ast.stmt] = {}
    for statement in ast.parse(inspect.getsource(importlib.import_module(module))).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found[statement.name] = statement
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                found[alias.asname or alias.name] = alone = copy.copy(statement)
                alone.names = [alias]
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            found |= {part.id: statement for part in ast.walk(target) if isinstance(part, ast.Name)}
    return found


def _trimmed(statement: ast.stmt, used: set[str]) -> ast.stmt:
    """A copy without unused methods, without examples, and without annotations that may name SciPy's types."""
    statement = copy.deepcopy(statement)
    if isinstance(statement, ast.ClassDef):
        statement.body = [
            part
            for part in statement.body
            if not isinstance(part, ast.FunctionDef) or part.name in used or part.name.startswith("__")
        ] or [ast.Pass()]
    for part in ast.walk(statement):
        if isinstance(part, ast.FunctionDef | ast.ClassDef) and (docstring := ast.get_docstring(part)):
            part.body[0] = ast.Expr(ast.Constant(" ".join(docstring.partition("\n\n")[0].split())))
        if isinstance(part, ast.FunctionDef):
            part.returns = None
        elif isinstance(part, ast.arg):
            part.annotation = None
    return statement


def _globals(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (its.get_name() for its in scope.get_symbols() if its.is_global() and its.is_referenced())
    for inner in scope.get_children():
        yield from _globals(inner)
