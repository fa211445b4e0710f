"""Where an installed distribution came from.

memhub is on no registry, so its packages are always installed from a path or URL, never by name.
"""

import json
import re
import zipfile
from dataclasses import dataclass
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name


@dataclass(frozen=True)
class Origin:
    path: Path | None = None
    """A clone or a wheel on this machine."""
    url: str = ""
    """If there is no path: a git repository, with `git+` in front, or a remote archive."""
    revision: str = ""
    subdirectory: str = ""

    @property
    def reference(self) -> str:
        """The path or URL as it is written after the `@` in a requirement."""
        base = self.path.as_uri() if self.path else self.url
        revision = f"@{self.revision}" if self.revision else ""
        return base + revision + (f"#subdirectory={self.subdirectory}" if self.subdirectory else "")


def origin_of(distribution: Distribution) -> Origin | None:
    """Return where it came from, or None if it was installed by name or that place is gone."""
    if not (text := distribution.read_text("direct_url.json")):
        return None
    direct = json.loads(text)
    url, subdirectory = urlsplit(direct["url"]), direct.get("subdirectory", "")
    path = Path(url2pathname(url.path)) if url.scheme == "file" else None
    if path and not path.exists():
        return None
    if vcs := direct.get("vcs_info"):
        address = f"{vcs['vcs']}+{direct['url']}"
        return Origin(None, address, vcs.get("requested_revision", ""), subdirectory)
    return Origin(path, "" if path else direct["url"], "", subdirectory)


def repack(distribution: Distribution, folder: Path) -> Origin:
    """Build a wheel in `folder` from the distribution's installed files."""
    tags = re.findall(r"^Tag: (\S+)", distribution.read_text("WHEEL") or "", re.MULTILINE)
    name = canonicalize_name(distribution.name).replace("-", "_")
    wheel = folder / f"{name}-{distribution.version}-{(tags or ['py3-none-any'])[-1]}.whl"
    made_by_installer = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json"}
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        record = ""
        for file in distribution.files or ():
            if file.name == "RECORD":
                record = str(file)
            is_script = file.parts[0] == ".."
            is_generated = file.suffix == ".pyc" or file.name in made_by_installer
            if not (is_script or is_generated) and Path(file.locate()).exists():
                archive.write(file.locate(), str(file))
        archive.writestr(record, "".join(f"{name},,\n" for name in [*archive.namelist(), record]))
    return Origin(wheel)
