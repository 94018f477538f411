"""The part of a file that can change what a component does."""

import ast
import sys

import nets

_FLAGS = {"higher_is_better", "needs_parse", "needs_references", "neural"}
_INERT = {*sys.stdlib_module_names, "graphs", "nets", "numpy", "torch"}  # to import
# Code that uses one of these can reach a definition without naming it.
_REFLECTION = {"globals", "vars", "eval", "exec", "modules", "__subclasses__", "__globals__"}


def relevant_source(tree: ast.Module, name: str | None) -> str:
    """Write out a module without its comments and layout, and without what `name` never reaches.

    So a builder and a metric can share a file, and an edit to one leaves the other's key alone.
    Only a statement that does nothing but define a name is ever left out.
    """
    defined = {statement: _defined(statement) for statement in tree.body}
    kept: set[ast.stmt] = set()
    reached = {name}
    while new := [s for s, own in defined.items() if s not in kept and (not own or own & reached)]:
        kept.update(new)
        nodes = [node for statement in new for node in ast.walk(statement)]
        reached |= {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
    whole = name is None or reached & _REFLECTION
    return "\n".join(ast.unparse(own) for own in tree.body if whole or own in kept)


def _defined(statement: ast.stmt) -> set[str]:
    """List the names that a statement defines, or none if it may do anything else."""
    match statement:
        case ast.FunctionDef(decorator_list=[]) | ast.ClassDef(decorator_list=[], bases=[]):
            return {statement.name}
        case ast.ClassDef(decorator_list=[], bases=[ast.Name(base)]) if base in nets.__all__:
            return {statement.name}
        case ast.Assign([ast.Name(name)], ast.Constant()):
            return {name}
        case ast.Assign([ast.Attribute(ast.Name(name), flag)], ast.Constant()) if flag in _FLAGS:
            return {name}
        case ast.Import(names) | ast.ImportFrom(_, names, 0):
            modules = [getattr(statement, "module", own.name) for own in names]
            if all(own.partition(".")[0] in _INERT for own in modules):
                return {(own.asname or own.name).partition(".")[0] for own in names} - {"*"}
    return set()
