"""A backup is a zip file that holds the data as a SQLite database, whichever database it came from.

So an old backup is brought up to date by the ordinary migrations, and fits either kind of database.
"""

import json
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from designer import copying, database, environment, presence
from orchestration.errors import BadInput

FORMAT = 1
MANIFEST = "backup.json"
DATABASE = "callsheet.sqlite3"
RESTORED = (
    "This run was working when the backup was made, and may have gone further since. "
    "Resume does again whatever the backup does not hold."
)


def folder() -> Path:
    path: Path = settings.DATA_FOLDER / "backups"
    path.mkdir(exist_ok=True)
    return path


def write(path: Path, *, with_key: bool = False) -> None:
    """Safe while the server runs. The file appears whole or not at all."""
    if path.exists():
        raise BadInput(f"{path} already exists. Choose another name.")
    database.require_reachable()
    if not (applied := database.applied_migrations()):
        raise BadInput(f"{database.name()} is empty. Give the same --data and DATABASE_URL as to the server.")
    manifest = {
        "format": FORMAT,
        "made": timezone.now().isoformat(),
        "key_check": _check(settings.SECRET_KEY),
    }
    if with_key:
        manifest["key"] = settings.SECRET_KEY
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
            snapshot, draft = Path(scratch, DATABASE), Path(scratch, "draft")
            _snapshot(snapshot, applied)
            draft.touch(0o600)
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest))
                archive.write(snapshot, DATABASE)
            environment.put_in_place(draft, path)
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"Cannot write the backup {path}: {getattr(error, 'strerror', error)}.") from None


def restore(path: Path, *, replace: bool, without_key: bool) -> Path | None:
    """Deletes nothing. Returns the folder that holds whatever had to make way."""
    presence.require_nobody()
    database.require_reachable()
    try:
        with database.alone(), tempfile.TemporaryDirectory(dir=folder(), prefix=".restore-") as scratch:
            _require_room(replace)
            snapshot = Path(scratch, DATABASE)
            new_key = _key_to_install(_unpack(path, snapshot), without_key)
            _prepare(snapshot, path)
            if connection.vendor == "sqlite":
                aside = _set_aside(_sqlite_files(), new_key)
                environment.put_in_place(snapshot, _sqlite_files()[0])
            else:
                _load(snapshot)
                aside = _set_aside([], new_key)
    except OSError as error:
        raise BadInput(f"Cannot restore {path}: {error.strerror}.") from None
    _stop_working_runs()
    return aside


def _check(key: str) -> str:
    return salted_hmac("callsheet.backups", "", secret=key, algorithm="sha256").hexdigest()[:16]


def _snapshot(file: Path, applied: database.Migrations) -> None:
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(file)) as copy:
            connection.connection.backup(copy)
        return
    database.require_known(applied, database.name())
    with copying.attached(file) as alias:
        copying.copy_rows(copying.migrate(alias, applied), DEFAULT_DB_ALIAS, alias)


def _sqlite_files() -> list[Path]:
    return [Path(f"{connection.settings_dict['NAME']}{ending}") for ending in ("", "-wal", "-shm")]


def _require_room(replace: bool) -> None:
    if connection.vendor == "sqlite":
        # Not opened: it may be damaged, or from a newer version.
        if _sqlite_files()[0].exists() and not replace:
            raise BadInput(
                f"{settings.DATA_FOLDER} already holds data. Choose another --data, or add --replace, "
                "which moves what is there into its backups folder."
            )
    elif applied := database.applied_migrations():
        database.require_known(applied, database.name())
        if User._meta.db_table in connection.introspection.table_names() and User.objects.exists():
            raise BadInput(f"{database.name()} already holds data. Point DATABASE_URL at a new, empty one.")


def _unpack(path: Path, snapshot: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise BadInput(f"{path} is from a newer Callsheet. Upgrade Callsheet to open it.")
            archive.extract(DATABASE, snapshot.parent)
            return {"key_check": str(manifest["key_check"]), "key": str(manifest.get("key", ""))}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError):
        raise _damaged(path) from None


def _damaged(path: Path) -> BadInput:
    return BadInput(f"{path} is damaged, or is not a backup made by `callsheet backup`.")


def _key_to_install(manifest: dict[str, Any], without_key: bool) -> str:
    if without_key or manifest["key_check"] == _check(settings.SECRET_KEY):
        return ""
    if environment.text("CALLSHEET_SECRET_KEY"):
        remedy = "Set CALLSHEET_SECRET_KEY to that key"
    elif manifest["key"]:
        return str(manifest["key"])
    else:
        remedy = f"Copy the old secret.key into {settings.DATA_FOLDER}"
    raise BadInput(
        f"This backup was made under another secret key. {remedy}, "
        "or add --without-key and enter the connections' keys and the secrets again."
    )


def _prepare(snapshot: Path, path: Path) -> None:
    """Checks the backup's database and brings it up to date, before anything of value is touched."""
    with copying.attached(snapshot) as alias:
        try:
            applied = database.applied_migrations(alias)
            is_sound = connections[alias].cursor().execute("PRAGMA quick_check").fetchone() == ("ok",)
        except DatabaseError:
            raise _damaged(path) from None
        if not applied or not is_sound:
            raise _damaged(path)
        database.require_known(applied, str(path))
        copying.migrate(alias, database.known_migrations())


def _load(snapshot: Path) -> None:
    apps = copying.migrate(DEFAULT_DB_ALIAS, database.known_migrations())
    with copying.attached(snapshot) as alias:
        copying.copy_rows(apps, alias, DEFAULT_DB_ALIAS)


def _set_aside(files: list[Path], new_key: str) -> Path | None:
    """Moves a database out of the way, with a copy of the key that belongs to it."""
    key_file = settings.DATA_FOLDER / environment.KEY_FILE
    files = [file for file in files if file.exists()]
    aside = None
    if files or new_key:
        aside = Path(tempfile.mkdtemp(dir=folder(), prefix=f"replaced-{timezone.now():%Y-%m-%d-%H%M}-"))
        if key_file.exists():
            shutil.copy2(key_file, aside)
        for file in files:
            shutil.move(file, aside)
    if new_key:
        environment.store_key(key_file, new_key)
    return aside


@transaction.atomic
def _stop_working_runs() -> None:
    """Left to themselves, they would repeat whatever they did after the backup, such as sending a message."""
    from designer.runs import recording
    from designer.runs.models import WORKING, Run, Status

    for run in Run.objects.filter(status__in=WORKING):
        recording.close(run, Status.STOPPED, RESTORED)
