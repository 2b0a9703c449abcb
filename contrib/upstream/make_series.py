"""Turn a pydml source tree into a git patch series: its repairs, then our learners.

The tree itself is left untouched. The output folder gets one patch and one
pull-request text per step. A step that the tree does not need is left out.
"""

import argparse
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from additions import add_count, add_search, add_threshold_learner, export_kcmoml
from repairs import EDITS, mend, mend_the_build, reveal_parameters
from tree import Tree, template


def steps(tree: Tree) -> Iterator[tuple[str, str, Callable]]:
    """Yield each step's name, its section of the changelog, and its work."""
    yield "build", "Fixed", partial(mend_the_build, tree)
    for fault in EDITS:
        yield fault, "Fixed", partial(mend, tree, fault)
    yield "parameters", "Fixed", partial(reveal_parameters, tree)
    yield "count", "Added", partial(add_count, tree)
    yield "kcmoml", "Fixed", partial(export_kcmoml, tree)
    yield "search", "Added", partial(add_search, tree)
    add = partial(add_threshold_learner, tree)
    yield "mcvsvor", "Added", partial(add, "mcvsvor", "model", "collapse")
    yield "kmcvsvor", "Added", partial(add, "kmcvsvor", "kernel")


def text_of(patch: Path) -> Path:
    """Return the path of a patch's pull-request text."""
    return patch.with_name(f"{patch.name[:4]}-pull-request.md")


def write_series(source: Path, output: Path) -> list[Path]:
    """Write the patches and their texts, and return the patches in order."""
    texts, changes = [], tomllib.loads(template("changelog.toml"))
    with tempfile.TemporaryDirectory() as scratch:
        tree = Tree(source, Path(scratch) / "pydml")
        for name, section, work in steps(tree):
            remark = work()
            if not tree.has_changes():
                continue
            text = template(f"{name}.md") + (f"\n{remark}" if remark else "")
            message = text.removeprefix("# ")
            tree.write(f"test/test_{name}.py", template(f"test_{name}.py"))
            tree.log_change(section, changes[name])
            tree.commit(message)
            texts.append(text)
        tree.git("format-patch", f"-{len(texts)}", "-o", str(output.resolve()))
    patches = sorted(output.glob("*.patch"))
    for patch, text in zip(patches, texts, strict=True):
        text_of(patch).write_text(text, encoding="utf-8")
    return patches


def main() -> None:
    """Check the arguments, and write the series."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a pydml checkout or unpacked archive")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    options = parser.parse_args()
    if not (options.tree / "dml/dml_algorithm.py").exists():
        parser.error(f"{options.tree} is no pydml tree: it lacks dml/dml_algorithm.py.")
    if options.output.exists() and any(options.output.iterdir()):
        parser.error(f"{options.output} is not empty.")
    print(*write_series(options.tree, options.output), sep="\n")


if __name__ == "__main__":
    main()
