"""Fit curves, surfaces and other affine varieties to noisy points."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads its module on first use, so a notebook
# can import earlier chapters without also importing the tangled twin of itself.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
