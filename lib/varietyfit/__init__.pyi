from .points import FitError as FitError
