"""A real PostgreSQL and a real Redis, each on a free loopback port and in a folder that is thrown away."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from tests.support.app import eventually, free_port
from tests.support.stacks import Services

PACKAGES = {"initdb": "postgresql", "redis-server": "redis-server"}


def find(program):
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    found = shutil.which(program) or shutil.which(program, path=os.pathsep.join(map(str, folders)))
    return found and Path(found)


def install():
    missing = [package for program, package in PACKAGES.items() if not find(program)]
    if not missing:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise SystemExit(f"Install {' and '.join(missing)}. Their programs must be on the PATH.")
    print(f"As root, installing {' and '.join(missing)} with apt-get.", file=sys.stderr)
    for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
        subprocess.run(
            ["apt-get", "-qq", *arguments], check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        )


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.folder = Path(tempfile.mkdtemp(prefix="callsheet-service-"))
        self.process = None
        self.as_owner = {"cwd": self.folder}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(self.command(), stdout=output, stderr=output, **self.as_owner)
        eventually(lambda: self.process.poll() is not None or self.answers(), 60)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)


class Postgres(Server):
    # An immediate shutdown: the next start recovers as from a crash.
    stop_signal = signal.SIGQUIT

    @property
    def url(self):
        return f"postgres://callsheet:{self.password}@127.0.0.1:{self.port}"

    def command(self):
        programs, data = find("initdb").resolve().parent, self.folder / "data"
        if not data.exists():
            password = self.folder / "password"
            password.write_text(self.password)
            password.chmod(0o644)
            options = ["--username=callsheet", f"--pwfile={password}", "--auth=scram-sha-256", "--no-sync"]
            initdb = [programs / "initdb", data, "--encoding=UTF8", "--locale=C", *options]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.as_owner)
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [programs / "postgres", "-D", data, *address, "-c", "max_connections=300"]

    def answers(self):
        try:
            psycopg.connect(f"{self.url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    """Keeps nothing on disk, so a restart loses every message."""

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password]
        return [find("redis-server"), *address, "--save", "", "--databases", "1000"]

    def client(self):
        return redis.Redis.from_url(self.url, retry=None)

    def answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.RedisError:
            return False


@contextmanager
def running():
    with Postgres() as postgres, Redis() as broker:
        yield Services(postgres.url, broker.url), postgres, broker
