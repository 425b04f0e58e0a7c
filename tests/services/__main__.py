"""Runs the server's tests on PostgreSQL and Redis: python -m tests.services [pytest's arguments]"""

import os
import signal
import subprocess
import sys

from tests.services import servers
from tests.support.stacks import VARIABLE

signal.signal(signal.SIGTERM, signal.default_int_handler)
servers.install()
with servers.running() as (services, _, _):
    pytest = [sys.executable, "-m", "pytest", "-p", "tests.services.selection"]
    command = [*pytest, "-m", "not live and not frameworks", *sys.argv[1:]]
    sys.exit(subprocess.run(command, env=os.environ | {VARIABLE: " ".join(services)}).returncode)
