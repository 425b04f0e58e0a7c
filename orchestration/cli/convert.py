"""The export and import commands."""

import sys
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestration.errors import BadInput
from orchestration.formats.export import FORMATS
from orchestration.formats.export import export as exported_as

if TYPE_CHECKING:
    from orchestration.formats.reading import Loaded

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file instead of standard output.",
)
workdir_option = click.option(
    "-w",
    "--workdir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the workflow's prompts, scripts and sub-workflows may be read from.",
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--to", "format", required=True, metavar="FORMAT", help=f"One of: {', '.join(FORMATS)}.")
@output_option
@workdir_option
def export(file: Path, format: str, output: Path | None, workdir: Path | None) -> None:
    """Write a workflow as YAML, as a program or as a diagram."""
    from orchestration.formats.load import load

    _write(load(file, workdir=workdir), format.lower(), output)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@output_option
@workdir_option
def import_(files: tuple[Path, ...], output: Path | None, workdir: Path | None) -> None:
    """Turn another system's files, or a zip of them, into a Callsheet workflow. Nothing is executed."""
    from orchestration.formats import load as loading
    from orchestration.formats.folders import read_bytes
    from orchestration.formats.reading import MAX_FILE_BYTES

    if files == (Path("-"),):
        loaded = loading.read({"standard input": sys.stdin.buffer.read(MAX_FILE_BYTES + 1)})
    elif len(files) == 1:
        loaded = loading.load(files[0], workdir=workdir)
    else:
        paths = [file.absolute() for file in files]
        top = Path(commonpath([path.parent for path in paths]))
        loaded = loading.read({path.relative_to(top).as_posix(): read_bytes(path) for path in paths})
    _write(loaded, "yaml", output)


def _write(loaded: "Loaded", format: str, output: Path | None) -> None:
    exported = exported_as(loaded.workflow, format)
    for note in loaded.notes + exported.notes:
        click.echo(f"Note: {note}", err=True)
    write_output(exported.content, output)


def write_output(content: bytes, output: Path | None) -> None:
    if output is None:
        click.echo(content, nl=False)
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        raise BadInput(f"{output} cannot be written: {error.strerror}.") from None
