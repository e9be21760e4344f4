import ast
import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import theorycheck as tc

LAYERS = ["stats", "engine", "optimizers", "models", "inference", "reporting", "theories", "auditing"]
PACKAGE = Path(tc.__file__).parent


def test_each_folder_imports_only_those_above_it():
    for index, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).rglob("*.py"):
            imported = set(re.findall(r"(?:from|import) theorycheck\.(\w+)", path.read_text(encoding="utf-8")))
            assert not imported & {*LAYERS[index + 1 :], "api", "cli"}, path


def test_no_files_import_each_other_in_a_circle():
    files = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    imports = {
        name: files.keys()
        & {
            each
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for each in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        }
        for name, path in files.items()
    }
    assert sum(map(len, imports.values())) > 1000
    TopologicalSorter(imports).prepare()


def test_the_engine_has_no_bayesian_words():
    for path in (PACKAGE / "engine").rglob("*.py"):
        assert not re.search(r"(?i)\b(prior|posterior|bayes\w*|p_G|likelihood)\b", path.read_text(encoding="utf-8")), (
            path
        )


def test_the_whole_engine_loads_without_any_model_or_theory():
    modules = [each.name for each in pkgutil.walk_packages([str(PACKAGE / "engine")], "theorycheck.engine.")]
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"theorycheck\.(\w+)", loaded)) == {"arrays", "engine", "errors", "stats"}


def test_every_public_name_resolves_and_none_is_a_submodule():
    assert all(callable(getattr(tc, name)) for name in set(tc.__all__) - {"testing"})
    assert set(tc.__all__) & {module.name for module in pkgutil.iter_modules([str(PACKAGE)])} == {"testing"}
