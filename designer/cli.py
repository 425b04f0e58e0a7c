"""The `callsheet` command: the library's commands, and those of the server, which load Django when used."""

import gc

from orchestration.cli import COMMANDS, cli

# At Python's default of 700, the collector keeps walking what has just been imported.
gc.set_threshold(20_000)

COMMANDS.update({name: f"designer.commands:{name}" for name in ("serve", "worker", "token", "link")})
COMMANDS.update({name: f"designer.commands:{name}" for name in ("backup", "restore")})
COMMANDS.update({name: f"designer.accounts.commands:{name}" for name in ("password", "admin")})

main = cli
