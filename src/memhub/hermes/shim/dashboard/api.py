"""What Hermes's dashboard imports to find the tab's routes."""

import runpy
from importlib import import_module
from pathlib import Path

# In a bundled install, this is what makes memhub importable.
runpy.run_path(str(Path(__file__).parents[1] / "__init__.py"))

router = import_module("memhub.dashboard.routes").router
