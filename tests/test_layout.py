"""The shape of the package: which part may import which."""

import ast
import inspect
from pathlib import Path

import lcsrec

PACKAGE = Path(lcsrec.__file__).parent
LAYERS = [
    "_types",
    "_lcs",
    "_kernels",
    "_core",
    "_tables",
    "_store",
    "data",
    "ranking",
    "lcs",
    "similarity",
    "metrics",
    "recommenders",
    "baselines",
    "precompute",
    "evaluation",
    "datasets",
    "cli",
]
MODULES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts): ast.parse(file.read_text("utf-8"))
    for file in PACKAGE.glob("*/**/*.py")
}


def imports(tree):
    """Dotted names under lcsrec, those inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.removeprefix("lcsrec.") for name in names if name.startswith("lcsrec."))


def importers_of(prefix):
    """The modules outside a package that import something whose name begins so."""
    return {
        module
        for module, tree in MODULES.items()
        if module.split(".")[0] != prefix.split(".")[0]
        and any(name.startswith(prefix) for name in imports(tree))
    }


def test_imports_point_one_way():
    assert len(MODULES) > 50
    for module, tree in MODULES.items():
        below = LAYERS[: LAYERS.index(module.split(".")[0]) + 1]
        if not module.startswith("cli."):  # the commands use the public names
            assert {name.split(".")[0] for name in imports(tree)} <= set(below), module


def test_every_package_says_what_it_is_for():
    assert all(ast.get_docstring(tree) for tree in MODULES.values())


def test_the_store_has_one_door_and_no_model_uses_it():
    for inner in "manifest", "mapped", "reader", "writer", "growing":
        assert not importers_of(f"_store.{inner}")
    users = {name for name in importers_of("_store.") if not name.startswith(("precompute", "cli"))}
    assert users == {"data.saved", "lcs.saved", "ranking.saved", "recommenders.saving"}


def test_nothing_reaches_through_the_index():
    assert not importers_of("lcs.postings") | importers_of("lcs.short") | importers_of("lcs.run")
    assert importers_of("lcs.encoding") == {"similarity.lcs", "similarity.sequences"}


def test_no_subclass_skips_its_parents_init():
    def family(cls):
        return [cls, *(member for sub in type.__subclasses__(cls) for member in family(sub))]

    ours = {cls for cls in family(object) if str(cls.__module__).startswith("lcsrec.")}
    written = {
        cls: inspect.getsource(cls.__init__)
        for cls in ours
        if inspect.isfunction(vars(cls).get("__init__"))
        and cls.__init__.__code__.co_filename.startswith(str(PACKAGE))
    }
    children = [cls for cls in written if written.keys() & cls.__mro__[1:]]
    assert children
    assert all("super().__init__(" in written[cls] for cls in children)
