"""Where a store lies: a folder, `sqlite:///FILE`, or a PostgreSQL URL."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from byheart.errors import StoreError, extra
from byheart.store.driver import Driver
from byheart.store.sqlite import SQLite

_URL = re.compile(r"(?P<scheme>[a-z]+)(?:\+\w+)?://(?P<place>[^?]*)\??(?P<query>.*)", re.S)
_ONE_USER = re.compile(r"[a-z+\d]+://(?:[^@/?]*@)?[^@]*")
_MEANT_AS_URL = re.compile(r"://|^\s*postgres(ql)?(\+\w+)?:|\bpassword=", re.I)


class Home(NamedTuple):
    address: str
    """Opens the same store from any working directory. It may hold a password."""
    driver: Driver
    folder: Path
    """For adapters and reports."""
    named: bool = True
    """Whether `folder` follows from the address, or is only the default for a new store."""


def located(home: str) -> Home:
    """No error here quotes a URL: in one that is mistyped, any part may be the password."""
    try:
        if not _MEANT_AS_URL.search(home):
            folder = Path(home).expanduser().absolute()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Home(str(folder), SQLite(folder / "byheart.db"), folder)
    except (OSError, ValueError, RuntimeError) as error:
        raise StoreError(f"The store cannot be opened: {error}") from error
    url = _URL.fullmatch(home.strip())
    if url and url["scheme"] in ("postgresql", "postgres"):
        return _on_server(url)
    if url and url["scheme"] == "sqlite" and re.fullmatch("/(?!:memory:).+", url["place"]):
        file = Path(unquote(url["place"][1:])).absolute()
        return Home(f"sqlite:///{quote(str(file))}", SQLite(file), Path(f"{file}.files"))
    raise StoreError("A store's URL must be sqlite:///FILE or postgresql://USER@HOST/NAME")


def _on_server(url: re.Match[str]) -> Home:
    if not _ONE_USER.fullmatch(url[0]):
        raise StoreError(
            "In a store's URL, @ only ends the user and password. Within those or elsewhere, "
            "write @ as %40, / as %2F and ? as %3F."
        )
    with extra("cluster"):
        from byheart.store.postgres import Postgres
    options = [option for option in url["query"].split("&") if option]
    folders = [unquote(o.removeprefix("folder=")) for o in options if o.startswith("folder=")]
    options = [option for option in options if not option.startswith("folder=")]
    start = f"postgresql://{url['place']}?"
    driver = Postgres(start + "&".join(options))
    if not any(folders):
        return Home(url[0], driver, Path(".byheart", driver.database).absolute(), named=False)
    folder = Path(folders[-1]).expanduser().absolute()
    return Home(start + "&".join([*options, f"folder={quote(str(folder))}"]), driver, folder)
