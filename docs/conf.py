"""Sphinx settings for the static book, which tools/publish.py assembles."""

project = html_title = "varietyfit"
author = "The varietyfit developers"
copyright = author

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
include_patterns = ["*.md", "reference.rst", "docs/*.md", "notebooks/*.ipynb"]

html_theme = "furo"
html_show_sourcelink = html_copy_source = False

nb_execution_mode = "off"
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True  # as in JupyterLab, $$ needs no blank line before it
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
default_role = "code"
napoleon_use_ivar = True
