"""Ids made from the names that people type."""

import builtins
from itertools import count

from django.utils.text import slugify

from orchestration.spec import WorkflowSpec
from orchestration.spec.names import UNUSABLE_AS_NAMES, variable_names
from orchestration.spec.simulation import RESERVED_NAMES

LONGEST = 40
# An id passes through many spellings as its name is typed. If it were ever one of these words, the next
# rename would also rewrite that word where a template or a condition uses it in its own sense.
IN_USE = UNUSABLE_AS_NAMES | {*dir(builtins), "line", "workdir", "variables"} | {
    "default", "first", "last", "join", "length", "lower", "upper", "title", "trim", "replace", "sort",
    "count", "items", "string", "select", "reject", "reverse", "unique", "indent", "tojson", "defined",
    "endif", "endfor",
}  # fmt: skip


def new_id(spec: WorkflowSpec, name: str, fallback: str, *, own: str = "") -> str:
    """A free id for a node, an input or a variable. `fallback` serves a name without Latin letters."""
    words = slugify(name).replace("-", "_")[:LONGEST].strip("_")
    stem = (f"n{words}" if words[:1].isdigit() else words) if any(map(str.isalpha, words)) else fallback
    in_rounds = {*RESERVED_NAMES, *spec.simulation.environment} if spec.simulation else ()
    taken = {*IN_USE, *spec.nodes, *variable_names(spec), *in_rounds} - {own}
    return next(key for n in count(1) if (key := f"{stem}_{n}" if n > 1 else stem) not in taken)
