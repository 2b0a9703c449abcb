"""A scratch copy of pydml under git, and the edits that several patches make to it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"
DOCS = "doc/sphinx/source"
_AUTHOR = {"name": "ordinal_dml", "email": "ordinal_dml@example.invalid"}


def template(name: str) -> str:
    """Return a template's text."""
    return (TEMPLATES / name).read_text(encoding="utf-8")


class Tree:
    """A copy of ``source`` at ``root``, whose first commit is the tree as given."""

    def __init__(self, source: Path, root: Path):
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git", "build"))
        self.root = root
        self.git("init", "-q")
        for key, fallback in _AUTHOR.items():
            own = self.git("config", "--default", fallback, f"user.{key}")
            self.git("config", f"user.{key}", own)
        self.commit("pydml as given")

    def git(self, *arguments: str) -> str:
        """Run git in the copy, and return its output."""
        command = ["git", "-C", str(self.root), "-c", "core.autocrlf=false", *arguments]
        return subprocess.check_output(command, text=True).strip()

    def commit(self, message: str) -> None:
        """Commit everything, even files that the tree's own rules ignore."""
        self.git("add", "--all", "--force")
        self.git("commit", "-q", "--no-verify", "--no-gpg-sign", "-m", message)

    def restart(self, commit: str, patches: list[Path]) -> None:
        """Go back to a commit, and apply patches to it as a maintainer would."""
        self.git("reset", "-q", "--hard", commit)
        if patches:
            self.git("am", "-q", "--keep-cr", "--whitespace=nowarn", *map(str, patches))

    def has_changes(self) -> bool:
        """Tell whether anything differs from the last commit."""
        return bool(self.git("status", "--porcelain", "--ignored"))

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
        """Rewrite every match, of which there must be one."""
        text, found = re.subn(pattern, replacement, self.read(name))
        if not found:
            sys.exit(f"{name} has nothing that matches {pattern!r}; adapt this script.")
        self.write(name, text)

    def require(self, *requirements: str) -> None:
        """Add requirements, each in the place of any earlier one for its package."""
        listed = re.search(r"install_requires=\[([^]]*)\]", self.read("setup.py"))[1]
        merged = _merged(re.findall(r"'(.*?)'", listed), requirements)
        self.substitute("setup.py", r"(install_requires=)\[[^]]*\]", rf"\1{merged}")
        if lines := self.read("requirements.txt").split():
            merged = _merged(lines, requirements)
            self.write("requirements.txt", "\n".join(merged) + "\n")

    def log_change(self, section: str, sentence: str, after: int | None) -> None:
        """Add a line to the changelog's newest entry, after so many of its section."""
        if text := self.read("CHANGELOG.md"):
            lines = "*" if after is None else f"{{0,{after}}}"
            end = re.search(rf"### {section}\n+(- .*\n){lines}", text).end()
            self.write("CHANGELOG.md", f"{text[:end]}- {sentence}\n{text[end:]}")


def _merged(old: list[str], new: tuple[str, ...]) -> list[str]:
    return list({re.match(r"[\w-]+", each)[0]: each for each in (*old, *new)}.values())
