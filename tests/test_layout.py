import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import theorycheck as tc

LAYERS = ["stats", "engine", "optimizers", "models", "inference", "theories", "auditing", "reporting"]
PACKAGE = Path(tc.__file__).parent


def test_each_folder_imports_only_those_above_it():
    for index, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).rglob("*.py"):
            imported = set(re.findall(r"(?:from|import) theorycheck\.(\w+)", path.read_text(encoding="utf-8")))
            assert not imported & {*LAYERS[index + 1 :], "api", "cli"}, path


def test_the_whole_engine_loads_without_any_model_or_theory():
    modules = [each.name for each in pkgutil.walk_packages([str(PACKAGE / "engine")], "theorycheck.engine.")]
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"theorycheck\.(\w+)", loaded)) == {"arrays", "engine", "errors", "stats"}


def test_every_public_name_resolves_and_none_is_a_submodule():
    assert all(callable(getattr(tc, name)) for name in set(tc.__all__) - {"testing"})
    assert set(tc.__all__) & {module.name for module in pkgutil.iter_modules([str(PACKAGE)])} == {"testing"}
