"""A study's page: what it says, its scripts and styles, and the one file that holds them all.

The dashboard serves the same page, and answers its questions as they come.
"""

from importlib.resources import files
from pathlib import Path

STATIC = Path(__file__).parent / "static"
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
