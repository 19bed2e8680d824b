from .points import FitError as FitError
from .polynomials import monomial_matrix as monomial_matrix
from .variety import Variety as Variety
from .variety import named_curve as named_curve
