"""The book. Its source folder is the checkout, so that a link works both there and in the built site."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

project = "gofkit"
copyright = "The gofkit maintainers, MIT licence"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["docs/*.md", "notebooks/*.ipynb", "data/README.md"]  # not the exercises, with solutions

nb_execution_mode = "off"
nb_ipywidgets_js = {}  # no page shows a widget, and these scripts would be fetched by each reader
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_param = False  # so that parameters described together are shown together
napoleon_use_rtype = False

html_theme = "furo"
html_title = "gofkit"
html_copy_source = False
html_extra_path = ["site"]
html_css_files = ["../book.css"]
html_math_renderer = "mathml"  # MathJax would be fetched from the network by each reader


def write_mathml(translator, node):
    translator.body.append(tex2mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def untyped(app, what, name, thing, options, lines):
    """Napoleon takes the words before an attribute's first colon for its type, so give it an empty one."""
    if what in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", untyped, priority=100)  # before Napoleon
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
