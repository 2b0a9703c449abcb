"""Turn a pydml source tree into a git patch series that adds CMOML and MCVSVOR.

The tree itself is left untouched. The output folder gets one patch and one
pull-request text per step.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from vendoring import vendor

TEMPLATES = Path(__file__).parent / "templates"
DOCS = "doc/sphinx/source"


class Tree:
    """A scratch copy of pydml under git."""

    def __init__(self, source: Path, root: Path):
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git", "build"))
        self.root = root
        self.git("init", "-q")
        for key, fallback in (
            ("name", "ordinal_dml"),
            ("email", "ordinal_dml@example.invalid"),
        ):
            self.git(
                "config",
                f"user.{key}",
                self.git("config", "--default", fallback, f"user.{key}"),
            )
        self.commit("pydml as given")

    def git(self, *arguments: str) -> str:
        """Run git in the copy, and return its output."""
        command = ["git", "-C", str(self.root), "-c", "core.autocrlf=false", *arguments]
        return subprocess.check_output(command, text=True).strip()

    def commit(self, message: str) -> None:
        """Commit everything, even files that the tree's own rules ignore."""
        self.git("add", "--all", "--force")
        self.git(
            "commit",
            "-q",
            "--no-verify",
            "--no-gpg-sign",
            "--allow-empty",
            "-m",
            message,
        )

    def read(self, name: str) -> str:
        """Return a file's text with its own line ends, or nothing if it is missing."""
        path = self.root / name
        return path.read_bytes().decode() if path.exists() else ""

    def write(self, name: str, text: str) -> None:
        """Create or replace a file."""
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def add_line(self, name: str, line: str) -> None:
        """Append a line that the file lacks."""
        text = self.read(name)
        if line not in text.splitlines():
            self.write(name, text + "\n" * (text[-1:] not in "\n") + line + "\n")

    def substitute(self, name: str, pattern: str, replacement: str) -> None:
        """Rewrite the first match, which must exist."""
        text, found = re.subn(pattern, replacement, self.read(name), count=1)
        if not found:
            sys.exit(f"{name} has nothing that matches {pattern!r}; adapt this script.")
        self.write(name, text)

    def require(self, *packages: str) -> None:
        """Add packages to ``install_requires``."""
        for package in packages:
            if f"'{package}'" not in self.read("setup.py"):
                self.substitute(
                    "setup.py",
                    r"(install_requires=\[[^]]*?),?\s*\]",
                    rf"\1, '{package}']",
                )


def template(name: str) -> str:
    """Return a template's text."""
    return (TEMPLATES / name).read_text()


def mend_the_build(tree: Tree) -> None:
    """Make plain ``pip install`` and ``import dml`` work."""
    if "[build-system]" not in tree.read("pyproject.toml"):
        tree.write(
            "pyproject.toml",
            template("build-system.toml") + tree.read("pyproject.toml"),
        )
    tree.require("six")
    for path in sorted((tree.root / "dml").glob("*.py*")):
        if path.suffix in (".py", ".pyx"):
            name = f"dml/{path.name}"
            tree.write(name, re.sub(r"\bnp\.(float|int)\b", r"\1", tree.read(name)))
    tree.write("test/test_import.py", template("test_import.py"))
    tree.write(f"{DOCS}/building.rst", template("building.rst"))
    log_change(tree, "pyDML builds and imports on current pip and numpy.")


def add_algorithm(tree: Tree, module: str, *helpers: str) -> None:
    """Add a module's two learners, with all that they import, a test and a page."""
    name = module.upper()
    for path, text in vendor([module, *helpers]).items():
        tree.write(f"dml/ordinal/{path}", text)
    tree.write(
        f"dml/{module}.py",
        f'"""{name} and K{name}."""\n\n'
        f"from .ordinal.{module} import {name}, K{name}\n\n"
        f'__all__ = ["{name}", "K{name}"]\n',
    )
    tree.add_line("dml/__init__.py", f"from .{module} import {name}, K{name}")
    tree.write(f"test/test_{module}.py", template(f"test_{module}.py"))
    tree.write(f"{DOCS}/dml.{module}.rst", template(f"dml.{module}.rst"))
    index = f"{DOCS}/index.rst"
    if tree.read(index) and f"dml.{module}" not in tree.read(index):
        tree.substitute(
            index, r"(?m)^( +)dml\.\w+(\r?\n)(?! +dml\.)", rf"\g<0>\1dml.{module}\2"
        )
    log_change(tree, f"Added {name} and K{name}, for ordered labels.")


def add_cmoml(tree: Tree) -> None:
    """Add CMOML, and teach the packaging about the compiled subpackage."""
    (tree.root / "dml/cmoml.pyx").unlink(missing_ok=True)
    add_algorithm(tree, "cmoml", "chains", "datasets")
    tree.substitute("setup.py", r"ext_modules=", "ext_modules=ordinal_extensions + ")
    tree.substitute(
        "setup.py", r"(?m)^setup\(", template("extensions.txt") + "\nsetup("
    )
    tree.require("scikit-learn>=1.6", "scipy>=1.15", "joblib", "threadpoolctl", "tqdm")
    tree.add_line("MANIFEST.in", "recursive-include dml/ordinal *.pxd *.pyi *.h")


def add_mcvsvor(tree: Tree) -> None:
    """Add MCVSVOR, whose compiled solvers call SciPy's BLAS."""
    add_algorithm(tree, "mcvsvor")
    tree.substitute("pyproject.toml", r"(?m)^requires *= *\[", r'\g<0>"scipy", ')


def log_change(tree: Tree, sentence: str) -> None:
    """Add a line to the changelog, if the tree has one."""
    for path in tree.root.iterdir():
        if path.name.lower().startswith("change") and path.is_file():
            tree.add_line(path.name, f"- {sentence}")


STEPS = {
    "build": mend_the_build,
    "cmoml": add_cmoml,
    "mcvsvor": add_mcvsvor,
}


def main() -> None:
    """Write the series."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a pydml checkout or unpacked archive")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--replace", action="store_true", help="replace the tree's own dml/cmoml.pyx"
    )
    options = parser.parse_args()
    if not (options.tree / "dml/dml_algorithm.py").exists():
        parser.error(f"{options.tree} is no pydml tree: it lacks dml/dml_algorithm.py.")
    if (options.tree / "dml/cmoml.pyx").exists() and not options.replace:
        parser.error(
            "The tree already has dml/cmoml.pyx. Pass --replace to replace it."
        )
    if options.output.exists() and any(options.output.iterdir()):
        parser.error(f"{options.output} is not empty.")

    with tempfile.TemporaryDirectory() as scratch:
        tree = Tree(options.tree, Path(scratch) / "pydml")
        for name, step in STEPS.items():
            step(tree)
            tree.commit(template(f"{name}.md").removeprefix("# "))
        print(
            tree.git(
                "format-patch", f"-{len(STEPS)}", "-o", str(options.output.resolve())
            )
        )
    for number, name in enumerate(STEPS, 1):
        shutil.copy(
            TEMPLATES / f"{name}.md", options.output / f"{number:04}-pull-request.md"
        )


if __name__ == "__main__":
    main()
