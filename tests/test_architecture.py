import ast
import subprocess
import sys

LEVELS = ["errors arrays", "_kernels", "dsp io", "nmf hmm classifiers", "enhancers", "training evaluation", "cli"]
LEVEL_OF = {package: level for level, packages in enumerate(LEVELS) for package in packages.split()}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "speechenh" and len(name) > 1)


def test_imports_run_one_way(repository):
    upward = [
        f"{path.relative_to(repository)} imports {other}"
        for package in LEVEL_OF
        for path in (repository / "speechenh" / package).rglob("*.py")
        for other in imported_packages(path)
        if other != package and LEVEL_OF[other] >= LEVEL_OF[package]
    ]
    assert not upward


def test_enhancing_imports_nothing_that_only_training_needs():
    program = """
import sys, numpy, speechenh
from speechenh.enhancers.loading import METHODS
for method in METHODS:
    speechenh.enhance(numpy.random.default_rng(0).random(4000), 8000, method)
print(*{"sklearn", "matplotlib", "scipy.signal"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
