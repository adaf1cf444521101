"""A throwaway PostgreSQL cluster, reached only through a socket in its own private folder."""

import os
import pwd
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

PATIENCE_SECONDS = 60
SHUTDOWNS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def program(name):
    """From Debian's newest installed release, or else from PATH."""
    debian = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    found = max(debian, key=lambda path: float(path.parts[-3]), default=shutil.which(name))
    if not found:
        raise RuntimeError(f"PostgreSQL's {name} was not found: apt-get install postgresql")
    return found


def as_owner():
    """Popen's keywords for the cluster's user, which PostgreSQL does not allow to be root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Cluster:
    def __init__(self, parent=None):
        # Not under tmp_path: a socket's path must be short, and its owner must get there.
        self.folder = Path(mkdtemp(prefix="blazarlite-pg-", dir=parent))
        self.process = None

    def __enter__(self):
        try:
            if owner := as_owner():
                os.chown(self.folder, owner["user"], owner["group"])
            # A language's collation, as in production, sorts text otherwise than SQLite does.
            locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en", "--encoding=UTF8"]
            access = ["--username=tester", "--auth=trust"]
            if self._run("initdb", "--no-sync", "--wal-segsize=1", *locale, *access).wait():
                raise RuntimeError(f"initdb failed:\n{self._log.read_text()}")
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        if self.process:
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        # Without fsync a commit still survives the death of any process, if not of the machine.
        settings = ["listen_addresses=", f"unix_socket_directories={self.folder}", "fsync=off"]
        settings += ["max_connections=300", "shared_buffers=32MB"]
        self.process = self._run("postgres", *(f"--{each}" for each in settings))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.execute("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)
            else:
                return self
        raise RuntimeError(f"PostgreSQL did not start:\n{self._log.read_text()}")

    def stop(self, mode="fast"):
        """An immediate stop is a crash: the next start recovers from the write-ahead log."""
        self.process.send_signal(SHUTDOWNS[mode])
        self.process.wait(PATIENCE_SECONDS)

    def url(self, name, user="tester"):
        return f"postgresql://{user}@/{name}?host={self.folder}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, options=""):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return name

    @contextmanager
    def database(self, copy_of=None):
        """The URL of a new database, which is empty unless it is a copy of that at a URL."""
        template = urlsplit(copy_of).path.removeprefix("/") if copy_of else "template1"
        name = self.create_database(f"TEMPLATE {template} STRATEGY FILE_COPY")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @property
    def _log(self):
        return self.folder / "log"

    def _run(self, name, *arguments):
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [program(name), "-D", self.folder / "data", *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **as_owner(),
            )
