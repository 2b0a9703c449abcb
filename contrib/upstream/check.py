"""Check each pull request on its stated base, and then all of them together.

A pydml tree is built in an empty environment. Each patch's tests must fail before it
and pass after it. pydml's own tests must do no worse after the last patch than after
the first. Without a tree, this takes the source archive of pydml 0.1.0.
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

from make_series import Written, write_series
from tree import Tree

HERE = Path(__file__).resolve().parent
SETTINGS = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
# pydml's modules are almost plain Python, so optimising them would only cost time.
UNOPTIMISED = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0"}

MOST_LINES_PER_PATCH, MOST_LINES = 1500, 4700
MOST_NAMED_FAILURES = 10
TOOLS = "pytest-timeout", "pytest-xdist", "setuptools"


def run(*command: object, cwd: Path, check: bool = True, **variables: str) -> str:
    """Return a command's output, which is shown only if it must succeed and fails."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | SETTINGS | variables,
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
    """A pydml tree, built in place for an environment of its own.

    Patches are applied in a second copy, so that only files that differ are rebuilt.
    """

    def __init__(self, source: Path, work: Path, python: str):
        self.tree, self.root = Tree(source, work / "patched"), work / "pydml"
        self.given = self.tree.git("rev-parse", "HEAD")
        self.tree.git("worktree", "add", "-q", "--detach", str(self.root))
        self.python, self.is_installed = work / "empty/bin/python", False
        run(python, "-m", "venv", work / "empty", cwd=work)

    def call(self, *arguments: object, check: bool = True) -> str:
        """Run the environment's Python in the tree."""
        return run(self.python, *arguments, cwd=self.root, check=check)

    def build(self, patches: list[Path]) -> None:
        """Bring the built tree to the given one with just these patches."""
        self.tree.restart(self.given, patches)
        commit = self.tree.git("rev-parse", "HEAD")
        changed = run("git", "diff", "--name-only", "HEAD", commit, cwd=self.root)
        run("git", "checkout", "-q", "--force", commit, cwd=self.root)
        for built in list(self.root.glob("dml/**/*.so")):
            if not built.with_name(built.name.split(".")[0] + ".pyx").exists():
                built.unlink()  # it could hide a request that is needed but not named
        if not self.is_installed:
            self.call("-m", "pip", "install", "-e", ".", *TOOLS)
            self.is_installed = True
        elif re.search(r"setup\.py|\.pyx", changed):
            self.call("setup.py", "egg_info", "build_ext", "--inplace", "-j2")

    def outcomes(
        self, tests: list[str], seconds: float = 0, in_parallel: bool = True
    ) -> dict[str, str]:
        """Run tests, each for at most some seconds, and return their outcomes."""
        options = "-vv", "-rA", "--tb=no", "--continue-on-collection-errors"
        options += ("-n2",) * in_parallel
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


def added_lines(patch: Path) -> int:
    """Count the lines that a patch adds."""
    changes = run("git", "apply", "--numstat", patch, cwd=patch.parent).splitlines()
    return sum(int(line.split()[0]) for line in changes)


def check_step(host: Host, applied: Path | None, following: Path | None) -> None:
    """See that one patch's tests pass, and the next one's fail without its code."""
    must_pass, must_fail = (new_tests(p) if p else [] for p in (applied, following))
    if following:
        run("git", "apply", "--include=test/*", following, cwd=host.root)
    outcomes = host.outcomes(must_pass + must_fail, in_parallel=False)
    ran = {test.split("::")[0] for test in outcomes}
    failing = {test.split("::")[0] for test in outcomes if outcomes[test] != "PASSED"}
    if ran != {*must_pass, *must_fail} or failing & set(must_pass):
        sys.exit(
            host.call("-m", "pytest", "-q", *must_pass, check=False) or "No tests."
        )
    if idle := set(must_fail) - failing:
        sys.exit(f"These tests pass without their patch: {sorted(idle)}")
    for name in must_fail:
        (host.root / name).unlink()


def check_request(host: Host, request: Written, first: int = 0) -> None:
    """Apply a request's patches one by one, from ``first`` on, to its base."""
    base = [patch for each in request.base for patch in each.patches]
    steps = [None, *request.patches, None]
    for n_applied in range(first, len(request.patches) + 1):
        host.build(base + request.patches[:n_applied])
        check_step(host, *steps[n_applied : n_applied + 2])
    sizes = [added_lines(patch) for patch in request.patches]
    print(f"{request.folder.name}: {sum(sizes):,} lines {sizes}", flush=True)
    if max(sizes) > MOST_LINES_PER_PATCH:
        sys.exit(f"A patch adds more than {MOST_LINES_PER_PATCH:,} lines.")
    run_examples(host, request.folder / "pull-request.md")


def run_examples(host: Host, text: Path) -> None:
    """Print what the code in a text gives, to compare with its figures."""
    for code in re.findall(r"(?s)```python\n(.*?)```", text.read_text("utf-8")):
        print(" ", *host.call("-c", code).split())


def touches_all_learners(request: Written) -> bool:
    """Tell a request whose tree takes a full build to reach from the others'."""
    return any("cloning" in each.folder.name for each in (request, *request.base))


def check_plugin(host: Host) -> None:
    """Run this package's tests of pydml with the built tree in pydml's place."""
    tests = sorted(HERE.parents[1].glob("tests/pydml/test_pydml_*.py"))
    command = sys.executable, "-m", "pytest", "-q", "-n2", "-k", "not unpatched", *tests
    printed = run(*command, cwd=HERE.parents[1], PYTHONPATH=str(host.root))
    print("  The plugin's tests:", printed.splitlines()[-1], flush=True)


def check_archive_is_whole(host: Host) -> None:
    """See that a source archive of the result has all that its build needs."""
    listed = (host.root / "pyDML.egg-info/SOURCES.txt").read_text().split()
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
        first, *others = write_series(source, work / "series")
        host = Host(source, work, options.python)
        host.build(first.patches[:1])  # the tree as given cannot be built
        passed_first = host.passed(own_tests, options.seconds)
        check_request(host, first, first=1)
        check_plugin(host)
        for request in sorted(others, key=touches_all_learners):
            check_request(host, request)

        patches = [patch for each in (first, *others) for patch in each.patches]
        if (total := sum(map(added_lines, patches))) >= MOST_LINES:
            sys.exit(f"The series adds {total:,} lines.")
        print(f"All together: {total:,} lines", flush=True)
        host.build(patches)
        host.call(
            "-m", "pytest", "-q", "-n2", *(t for p in patches for t in new_tests(p))
        )
        # What now misses the limit gets all the time that it needs.
        doubtful = passed_first - host.passed(own_tests, options.seconds)
        if doubtful and (broken := doubtful - host.passed(sorted(doubtful))):
            sys.exit(f"The series breaks {sorted(broken)}")
        check_plugin(host)
        check_archive_is_whole(host)
        run(sys.executable, HERE / "compare.py", "ordinal_dml", cwd=work)
        run(host.python, HERE / "compare.py", "dml", cwd=work)
        for python, name in (host.python, "dml"), (sys.executable, "ordinal_dml"):
            print(run(python, HERE / "errors.py", name, cwd=work))
    print("The patched pydml agrees with ordinal_dml at the same settings.")


if __name__ == "__main__":
    main()
