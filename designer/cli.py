"""The `callsheet` command: the library's commands, and those of the server, which load Django when used."""

from orchestration.cli import COMMANDS, cli

COMMANDS.update({name: f"designer.commands:{name}" for name in ("serve", "worker", "token", "link")})
COMMANDS.update({name: f"designer.commands:{name}" for name in ("backup", "restore")})
COMMANDS.update({name: f"designer.accounts.commands:{name}" for name in ("password", "admin")})

main = cli
