"""Turn a pydml source tree into pull requests: its repairs, then our learners.

The tree itself is left untouched. The output gets a numbered folder for each pull
request, with its patches and its description, and a proposal of the new learners.
What the tree does not need is left out.
"""

import argparse
import re
import shutil
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from plan import REQUESTS, Request
from tree import Tree, template

# A patch applies only if the three lines on either side of its change are untouched.
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Written:
    """A pull request's folder, and those that it needs, in their order."""

    folder: Path
    base: tuple["Written", ...]

    @property
    def patches(self) -> list[Path]:
        """Its patches, in order."""
        return sorted(self.folder.glob("*.patch"))


def _commit_steps(tree: Tree, request: Request, place: int) -> list[str]:
    """Commit each step that changes the tree, and return their texts.

    Fixes enter the changelog at ``place``, apart from those of the other requests.
    """
    texts, changes = [], tomllib.loads(template("changelog.toml"))
    for name, work in request.steps.items():
        remark = work(tree)
        if not tree.has_changes():
            continue
        text = template(f"{name}.md") + (f"\n{remark}" if remark else "")
        tree.write(f"test/test_{name}.py", template(f"test_{name}.py"))
        after = place + len(texts) if request.section == "Fixed" else None
        if request.name == "search":  # the next request does not build on it
            after = len(texts)
        tree.log_change(request.section, changes[name], after)
        tree.commit(text.removeprefix("# "))
        texts.append(text)
    return texts


def _description(request: Request, base: list[Written], texts: list[str]) -> str:
    names = ", ".join(f"`{each.folder.name}`" for each in base)
    needs = f"This applies on top of {names}. {request.why}" if base else ""
    sections = [re.sub(r"\A# ", "## ", text) for text in texts]
    parts = [f"# {request.title}", needs, *sections]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _write_requests(tree: Tree, output: Path) -> list[Written]:
    given, written = tree.git("rev-parse", "HEAD"), {}
    for number, request in enumerate(REQUESTS, 1):
        needed = [written[n] for n in ("build", *request.needs) if n in written]
        base = [
            earlier
            for earlier in written.values()
            if any(earlier in (each, *each.base) for each in needed)
        ]
        tree.restart(given, [patch for each in base for patch in each.patches])
        texts = _commit_steps(tree, request, _CONTEXT_LINES * max(number - 2, 0))
        if texts:
            folder = output / f"{number}-{request.name}"
            tree.git("format-patch", f"-{len(texts)}", "-o", str(folder))
            description = _description(request, base, texts)
            (folder / "pull-request.md").write_text(description, encoding="utf-8")
            written[request.name] = Written(folder, tuple(base))
    return list(written.values())


def write_series(source: Path, output: Path) -> list[Written]:
    """Write the pull requests and the proposal, and return the former in order."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = Tree(source, Path(scratch) / "pydml")
        written = _write_requests(tree, output.resolve())
    (output / "proposal.md").write_text(template("proposal.md"), encoding="utf-8")
    return written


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
    try:
        written = write_series(options.tree, options.output)
    except SystemExit:
        shutil.rmtree(options.output, ignore_errors=True)  # no half of a series
        raise
    print(*(each.folder for each in written), sep="\n")


if __name__ == "__main__":
    main()
