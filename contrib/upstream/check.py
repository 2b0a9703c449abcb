"""Apply the series to a pydml tree, patch by patch, in an empty environment.

Each patch's tests must fail before it and pass after it. pydml's own tests must do no
worse after the last patch than after the first. Without a tree, this takes the source
archive of pydml 0.1.0.
"""

import argparse
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from make_series import text_of, write_series
from tree import Tree

HERE = Path(__file__).resolve().parent
SETTINGS = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
# pydml's modules are almost plain Python, so optimising them would only cost time.
UNOPTIMISED = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0"}

MOST_NAMED_FAILURES = 10
TOOLS = "pytest-timeout", "pytest-xdist", "setuptools"


def run(*command: object, cwd: Path, check: bool = True) -> str:
    """Return a command's output, which is shown only if it must succeed and fails."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | SETTINGS,
        capture_output=True,
        text=True,
    )
    if check and done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def download_archive(work: Path) -> Path:
    """Unpack pydml 0.1.0, and return its folder."""
    pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"
    run(*pip, "--no-binary", "pydml", "pydml==0.1.0", cwd=work)
    with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
        archive.extractall(work / "archive", filter="data")
    return next((work / "archive").iterdir())


class Host:
    """A pydml tree, built in place for an environment of its own."""

    def __init__(self, source: Path, work: Path, python: str):
        self.tree = Tree(source, work / "pydml")
        self.python = work / "empty/bin/python"
        run(python, "-m", "venv", work / "empty", cwd=work)

    def call(self, *arguments: object, check: bool = True) -> str:
        """Run the environment's Python in the tree."""
        return run(self.python, *arguments, cwd=self.tree.root, check=check)

    def apply(self, patch: Path) -> None:
        """Apply a patch, and install and build whatever it has changed."""
        self.tree.git("am", "-q", "--keep-cr", str(patch))
        changed = self.tree.git("diff", "--name-only", "HEAD^")
        if patch.name.startswith("0001"):
            self.call("-m", "pip", "install", "-e", ".", *TOOLS)
        elif re.search(r"setup\.py|\.pyx", changed):
            self.call("setup.py", "egg_info", "build_ext", "--inplace", "-j2")

    def added_lines(self) -> int:
        """Count the lines that the last patch added."""
        changes = self.tree.git("diff", "--numstat", "HEAD^", "HEAD").splitlines()
        return sum(int(line.split()[0]) for line in changes)

    def outcomes(self, tests: list[str], seconds: float = 0) -> dict[str, str]:
        """Run tests, each for at most some seconds, and return their outcomes."""
        options = "-vv", "-rA", "--tb=no", "--continue-on-collection-errors", "-n2"
        printed = self.call(
            "-m", "pytest", *options, f"--timeout={seconds}", *tests, check=False
        )
        found = re.findall(r"(?m)^(PASSED|FAILED|ERROR) (test/\S+)(.*)", printed)
        return {
            test: "STOPPED" if "Timeout" in reason else outcome
            for outcome, test, reason in found
        }

    def passed(self, tests: list[str], seconds: float = 0) -> set[str]:
        """Return the tests that pass, and print the tally."""
        outcomes = self.outcomes(tests, seconds)
        print("  pydml's own tests:", dict(Counter(outcomes.values())), flush=True)
        failed = [
            test for test, outcome in outcomes.items() if outcome in ("FAILED", "ERROR")
        ]
        if len(failed) <= MOST_NAMED_FAILURES:
            print(*(f"    {test}\n" for test in sorted(failed)), sep="", end="")
        return {test for test, outcome in outcomes.items() if outcome == "PASSED"}


def new_tests(patch: Path) -> list[str]:
    """List the test files that a patch adds."""
    return re.findall(r"(?m)^\+\+\+ b/(test/\S+)", patch.read_text(encoding="utf-8"))


def check_tests_fail_first(host: Host, patches: list[Path]) -> None:
    """Run the later patches' tests without their code."""
    for patch in patches:
        host.tree.git("apply", "--include=test/*", str(patch))
    files = [name for patch in patches for name in new_tests(patch)]
    outcomes = host.outcomes(files)
    failing = {test.split("::")[0] for test in outcomes if outcomes[test] != "PASSED"}
    if idle := set(files) - failing:
        sys.exit(f"These tests pass without their patches: {sorted(idle)}")
    for name in files:
        (host.tree.root / name).unlink()


def check_archive_is_whole(host: Host) -> None:
    """See that a source archive of the result has all that its build needs."""
    listed = (host.tree.root / "pyDML.egg-info/SOURCES.txt").read_text().split()
    if lacking := set(host.tree.git("ls-files", "dml").split()) - set(listed):
        sys.exit(f"The source archive would lack {sorted(lacking)}")


def main() -> None:
    """Run the check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, nargs="?", help="a pydml checkout")
    parser.add_argument(
        "--seconds",
        type=float,
        default=10,
        help="limit for each of pydml's own tests, some of which take many minutes",
    )
    parser.add_argument("--python", default=sys.executable, help="to build pydml with")
    parser.add_argument(
        "--optimised", action="store_true", help="build as pip would, to read timings"
    )
    options = parser.parse_args()
    if not options.optimised:
        SETTINGS.update(UNOPTIMISED)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        source = options.tree or download_archive(work)
        own_tests = [f"test/{path.name}" for path in source.glob("test/test_*.py")]
        patches = write_series(source, work / "series")
        host = Host(source, work, options.python)
        for patch in patches:
            host.apply(patch)
            print(f"{patch.stem}: {host.added_lines():,} lines", flush=True)
            host.call("-m", "pytest", "-q", *new_tests(patch))
            text = text_of(patch).read_text("utf-8")
            for code in re.findall(r"(?s)```python\n(.*?)```", text):
                print(" ", *host.call("-c", code).split())
            if patch is patches[0]:
                passed_first = host.passed(own_tests, options.seconds)
                check_tests_fail_first(host, patches[1:])
        # What now misses the limit gets all the time that it needs.
        doubtful = passed_first - host.passed(own_tests, options.seconds)
        if doubtful and (broken := doubtful - host.passed(sorted(doubtful))):
            sys.exit(f"The series breaks {sorted(broken)}")
        check_archive_is_whole(host)
        run(sys.executable, HERE / "compare.py", "ordinal_dml", cwd=work)
        run(host.python, HERE / "compare.py", "dml", cwd=work)
    print("The patched pydml counts and learns the same as ordinal_dml.")


if __name__ == "__main__":
    main()
