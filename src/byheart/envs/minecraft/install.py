"""The Node packages, which live in the user's cache folder. Our own scripts stay in this one."""

import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

from byheart.envs.cache import cache_folder
from byheart.errors import MissingExtra

SCRIPTS = Path(__file__).parent / "node"
MANIFEST = SCRIPTS / "package.json"
DONE = "installed"


def folder() -> Path:
    """Named after the pinned versions, so that an upgrade never runs on the old ones."""
    return cache_folder() / f"minecraft-{sha256(MANIFEST.read_bytes()).hexdigest()[:8]}"


def installed() -> bool:
    return (folder() / DONE).exists()


def install() -> Path:
    """Fetch the packages with npm, unless they are there. None of their install scripts is run."""
    target = folder()
    if not installed():
        command = [program("npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund"]
        try:
            target.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(MANIFEST, target / MANIFEST.name)
        except OSError as error:
            raise MissingExtra(f"{error}. XDG_CACHE_HOME can name another folder.") from error
        npm = subprocess.run(command, cwd=target, capture_output=True, errors="replace")
        if npm.returncode:
            raise MissingExtra(f"npm could not install into {target}:\n{npm.stderr[-2000:]}")
        (target / DONE).touch()
    return target


def modules() -> Path:
    if not installed():
        raise MissingExtra("Minecraft needs its Node packages. Run: byheart setup minecraft")
    return folder() / "node_modules"


def program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingExtra(f"Minecraft needs Node.js 26 or later, but {name} is not on the PATH.")
