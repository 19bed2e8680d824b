"""Sphinx settings for the static book, which tools/publish.py assembles."""

from docutils import nodes

project = html_title = "varietyfit"
author = "The varietyfit developers"
copyright = author

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
include_patterns = ["*.md", "reference.rst", "docs/*.md", "notebooks/*.ipynb"]

html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # 100 columns fit
html_show_sourcelink = html_copy_source = False

nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # a fit displays as Markdown, with formulas and tables
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True  # as in JupyterLab, $$ needs no blank line before it
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
default_role = "code"
napoleon_use_ivar = True


def keep_formulas_as_written(app, doctree):
    r"""Sphinx wraps a formula that has a line break in `split`, where \tag is an error."""
    for node in doctree.findall(nodes.math_block):
        if not (node.get("nowrap") or node.get("no-wrap")):
            node[:] = [nodes.Text(rf"\[{node.astext()}\]")]
            node["nowrap"] = node["no-wrap"] = True


def setup(app):
    app.connect("doctree-read", keep_formulas_as_written)
