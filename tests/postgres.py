"""A real PostgreSQL server in a folder of its own, which listens only on a socket there."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote


def programs():
    """The folder of the server's programs, if they are installed. Debian's are not on PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in found if path), None)


class Server:
    def __init__(self, folder, settings):
        self.folder, self._data, self._numbers = folder, folder / "data", count()
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        # A collation that is not by bytes, as on most servers.
        icu = ("--locale-provider=icu", "--icu-locale=en", "--locale=C", "--encoding=UTF8")
        self.run("initdb", "-D", self._data, "-U", "tester", "--auth=trust", "--no-sync", *icu)
        rules = "local all guarded scram-sha-256\nlocal all all trust\n"
        (self._data / "pg_hba.conf").write_text(rules)
        lines = ["listen_addresses = ''", f"unix_socket_directories = '{folder}'", *settings]
        with (self._data / "postgresql.conf").open("a") as file:
            print(*lines, sep="\n", file=file)

    def url(self, user="tester", database="postgres"):
        return f"postgresql://{user}@/{database}?host={quote(str(self.folder))}"

    def new_home(self, folder, user="tester"):
        """The URL of an empty schema."""
        schema = f"store{next(self._numbers)}"
        self.execute(f"CREATE SCHEMA {schema} AUTHORIZATION {user.partition(':')[0]}")
        return f"{self.url(user)}&options=-csearch_path%3D{schema}&folder={quote(str(folder))}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        self.run("pg_ctl", "start", "-D", self._data, "-l", self.folder / "log")

    def crash(self):
        self.run("pg_ctl", "stop", "-D", self._data, "--mode=immediate")

    def run(self, program, *arguments):
        subprocess.run(
            [programs() / program, *arguments],
            user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL,
        )  # fmt: skip


@contextmanager
def serving(*settings):
    with TemporaryDirectory(prefix="byheart-pg-") as folder:
        server = Server(Path(folder), settings)
        server.start()
        try:
            yield server
        finally:
            server.crash()
