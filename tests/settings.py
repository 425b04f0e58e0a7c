"""The real settings, on a data folder that is thrown away."""

import atexit
import os
import tempfile

from tests.support.stacks import stack_for

_folder = tempfile.TemporaryDirectory(prefix="callsheet-tests-")
atexit.register(_folder.cleanup)
os.environ["CALLSHEET_DATA"] = _folder.name
os.environ["CALLSHEET_OLLAMA_URL"] = "off"
os.environ.update(stack_for(_folder.name))

from designer.settings import *  # noqa: E402, F403
from designer.settings import DATA_FOLDER, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in real use, so that the worker's threads can share it.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_FOLDER / "tests.sqlite3")}
# A test is one long transaction.
IDLE_TRANSACTION_SECONDS = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
