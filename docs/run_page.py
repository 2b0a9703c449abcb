"""Run the code of Markdown pages, which save their pictures in the current folder."""

import re
import sys
from pathlib import Path

if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        namespace = {}
        for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")):
            exec(compile(code, page.name, "exec"), namespace)
