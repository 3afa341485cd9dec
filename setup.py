"""Builds the kernels in csrc/, and ships the recipe scripts. Metadata lives in pyproject.toml."""

import os
import shutil
import subprocess
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_py import build_py

CHECKED = bool(os.environ.get("SPEECHENH_BOUNDSCHECK"))
# These flags let loops vectorise while NaN and infinity keep their meaning. No -march: a wheel runs on any node.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]
# The kernels use GCC's vector types, which Microsoft's compiler lacks. MinGW does not align its stack for AVX.
MINGW = os.name == "nt"
FLAGS += ["-Wa,-muse-unaligned-vector-move"] if MINGW else []


class BuildWithScripts(build_py):
    """Copies what `speechenh new-recipe` needs into speechenh/share, executable bits included."""

    def run(self) -> None:
        super().run()
        share = Path(self.build_lib, "speechenh/share")
        shutil.rmtree(share, ignore_errors=True)
        for folder in ("steps", "utils", "recipes/template"):
            shutil.copytree(folder, share / folder, ignore=shutil.ignore_patterns("__pycache__", "data", "exp", ".*"))
        if Path(".git").exists() and shutil.which("git"):  # for the reports' provenance
            describe = [
                "git",
                "describe",
                "--always",
                "--abbrev=40",
                "--exclude=*",
                "--dirty=, with uncommitted changes",
            ]
            (share / "commit").write_bytes(subprocess.run(describe, capture_output=True).stdout)


SHARED = "speechenh._kernels._cython"  # Cython's memory views, compiled once and not in each kernel
sources = {f"speechenh._kernels.{source.stem}": str(source) for source in sorted(Path("csrc").glob("*.pyx"))}
kernels = [
    Extension(
        name,
        [source],
        include_dirs=["csrc"],
        depends=[str(header) for header in Path("csrc").glob("*.h")],
        extra_compile_args=FLAGS,
        extra_link_args=["-static"] if MINGW else [],
    )
    for name, source in ({SHARED: "csrc/_cython.c"} | sources).items()
]

setup(
    packages=find_packages(include=["speechenh*"]),
    include_package_data=False,
    package_data={"speechenh": ["py.typed", "_kernels/*.pyi", "models/**/*", "**/*.j2", "**/*.npz", "hmm/cmudict/*"]},
    ext_modules=cythonize(
        kernels,
        build_dir="build/checked" if CHECKED else "build/cython",
        shared_utility_qualified_name=SHARED,
        include_path=["csrc"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    cmdclass={"build_py": BuildWithScripts},
    options={"build_ext": {"parallel": os.cpu_count()} | ({"compiler": "mingw32"} if MINGW else {})},
)
