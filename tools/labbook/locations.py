"""Where the notebooks and the data are: in the package when installed, else in the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (PACKAGE / "data").is_dir()
ROOT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
