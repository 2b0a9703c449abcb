"""Compile the Cython extensions; everything else is declared in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# `make sanitize` sets this, for a build with bounds checks and sanitizers.
CHECKED = os.environ.get("ORDINAL_DML_CHECKED") == "1"
HEADERS = sorted(Path("ordinal_dml").rglob("*.h"))

# Without errno, square roots can be vectorised. It changes no result.
GCC_FLAGS, LINK_FLAGS = ["-O3", "-g0", "-fno-math-errno"], []
if CHECKED:
    LINK_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    GCC_FLAGS = ["-O1", "-g", "-fno-wrapv", "-D_GLIBCXX_ASSERTIONS", *LINK_FLAGS]


class BuildWithFlags(build_ext):
    """Choose the flags by compiler: MSVC and clang-cl, or else GCC and Clang."""

    def build_extension(self, extension: Extension) -> None:
        """Compile one module."""
        is_msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = [] if is_msvc else GCC_FLAGS.copy()
        if extension.language == "c++":
            extension.extra_compile_args += ["/std:c++17" if is_msvc else "-std=c++17"]
        # Off x86, compilers fuse multiplications with additions unasked. That rounds
        # differently, and can reorder ties in a stored model. The exponential's module
        # is fused on x86 too.
        is_x86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
        if not (is_msvc or is_x86 or extension.name.endswith("_decay")):
            extension.extra_compile_args += ["-ffp-contract=off"]
        extension.extra_link_args = LINK_FLAGS
        super().build_extension(extension)


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=sorted({header.parent.as_posix() for header in HEADERS}),
        depends=[header.as_posix() for header in HEADERS],
        language="c++",
    )
    for source in sorted(Path("ordinal_dml").rglob("*.pyx"))
]
# Each module would otherwise translate and compile its own copy of the memoryviews.
shared = Extension("ordinal_dml._cyutility", ["ordinal_dml/_cyutility.c"])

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
    cmdclass={"build_ext": BuildWithFlags},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
