"""Lucide icons as inline SVG. They take the colour of the text around them."""

import json
from functools import cache

from orchestration.assets import folder


@cache
def shapes() -> dict[str, str]:
    found: dict[str, str] = json.loads((folder("static") / "drawing/vendor/lucide/icons.json").read_bytes())
    return found


def icon(name: str, size: int = 16, *, at: tuple[float, float] | None = None) -> str:
    """`at` places the icon inside another SVG."""
    place = f' x="{at[0]:g}" y="{at[1]:g}"' if at else ""
    return (
        f'<svg class="icon"{place} width="{size}" height="{size}" viewBox="0 0 24 24" fill="none" '
        'stroke="currentColor" stroke-width="2" stroke-linecap="round" stroke-linejoin="round" '
        f'aria-hidden="true">{shapes()[name]}</svg>'
    )
