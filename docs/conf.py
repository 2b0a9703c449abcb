"""Sphinx settings. The build also runs every Python block of the manual."""

import contextlib
import io
import tempfile

import matplotlib
from docutils import nodes
from sphinx.application import Sphinx

import ordinal_dml

project = "ordinal_dml"
release = ordinal_dml.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
myst_heading_anchors = 3
html_theme_options = {"page_width": "1200px", "body_max_width": "none"}
html_static_path = ["style.css"]
html_css_files = ["style.css"]
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, TransformerMixin, _MetadataRequester, Warning",
    "exclude-members": "set_fit_request, set_score_request, set_output",
}
numpydoc_show_class_members = False
matplotlib.use("Agg")


def run_code(app: Sphinx, page: nodes.document) -> None:
    """Run a page's blocks in order, in one namespace and a scratch folder."""
    namespace: dict[str, object] = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for block in page.findall(nodes.literal_block):
            if block.get("language") == "python":
                exec(compile(block.astext(), app.env.docname, "exec"), namespace)


def setup(app: Sphinx) -> None:
    """Add that step to the build."""
    app.connect("doctree-read", run_code)
