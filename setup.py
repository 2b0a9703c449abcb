"""Compile the Cython extensions; everything else is declared in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# `make sanitize` sets this, for a build with bounds checks and sanitizers.
CHECKED = os.environ.get("ORDINAL_DML_CHECKED") == "1"
HEADERS = sorted(Path("ordinal_dml").rglob("*.h"))

# Without errno, square roots can be vectorised. It changes no result.
compile_flags = [] if sys.platform == "win32" else ["-O3", "-g0", "-fno-math-errno"]
link_flags = []
if CHECKED:
    link_flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_flags = ["-O1", "-g", "-fno-wrapv", "-D_GLIBCXX_ASSERTIONS", *link_flags]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=sorted({header.parent.as_posix() for header in HEADERS}),
        depends=[header.as_posix() for header in HEADERS],
        language="c++",
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )
    for source in sorted(Path("ordinal_dml").rglob("*.pyx"))
]
# Each module would otherwise translate and compile its own copy of the memoryviews.
shared = Extension(
    "ordinal_dml._cyutility",
    ["ordinal_dml/_cyutility.c"],
    extra_compile_args=compile_flags,
    extra_link_args=link_flags,
)

setup(
    ext_modules=cythonize(
        [shared, *extensions],
        shared_utility_qualified_name=shared.name,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
