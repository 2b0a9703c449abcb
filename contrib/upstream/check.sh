#!/usr/bin/env bash
# Apply the series to pydml 0.1.0's source archive, install the result by plain pip in
# an empty environment, and compare what it learns with what ordinal_dml learns.
set -euo pipefail
python=$1
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$python" -m pip download -q --no-deps --no-build-isolation --no-binary pydml pydml==0.1.0
mkdir pydml
tar xf ./*.tar.gz -C pydml --strip-components 1
"$python" "$here/make_series.py" pydml series

git() { command git -C pydml -c user.name=check -c user.email=check@example.invalid "$@"; }
git init -q
git add -A
git commit -qm "pydml 0.1.0"
git am -q --keep-cr "$work"/series/*.patch

"$python" -m venv empty
empty/bin/python -m pip install -q ./pydml pytest
empty/bin/python -m pytest -q pydml/test/test_{import,cmoml,mcvsvor}.py
"$python" "$here/compare.py" ordinal_dml
empty/bin/python "$here/compare.py" dml
echo "The patched pydml learns the same maps."
