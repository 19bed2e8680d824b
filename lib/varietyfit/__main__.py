"""`python -m varietyfit` is the `varietyfit` command."""

from varietyfit.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
