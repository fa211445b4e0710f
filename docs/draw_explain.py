"""Draws docs/explain.svg from a real turn on the example home: python docs/draw_explain.py"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from memhub.cli.output import Page
from memhub.cli.turns import show_trial

ROOT = Path(__file__).parents[1]
MESSAGE = "What should I bake for Roz?"

with tempfile.TemporaryDirectory() as scratch:
    home = shutil.copytree(ROOT / "examples/home", Path(scratch).resolve() / "home")
    command = [sys.executable, "-m", "memhub", "--home", home, "prefetch", MESSAGE, "--json"]
    subprocess.check_output(command)  # The first turn builds the indexes.
    output = subprocess.check_output(command, encoding="utf-8")
    turn = json.loads(output.replace(str(home), "examples/home"))

console = Console(file=io.StringIO(), record=True, width=100, force_terminal=True)
page = Page(console)
page.line(f'$ memhub --home examples/home prefetch "{MESSAGE}" --explain', "bold")
show_trial(page, turn)
svg = console.export_svg(title="memhub", unique_id="explain")
# Leave out the web fonts, so that viewing the picture fetches nothing.
svg = svg[: svg.index("@font-face")] + svg[svg.index(".explain-matrix") :]
(ROOT / "docs/explain.svg").write_text(svg, encoding="utf-8")
