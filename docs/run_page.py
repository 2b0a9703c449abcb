"""Run the code of a Markdown page, which saves its pictures in the current folder."""

import re
import sys
from pathlib import Path

if __name__ == "__main__":
    page, namespace = Path(sys.argv[1]), {}
    for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), namespace)
