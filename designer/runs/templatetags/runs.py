from datetime import datetime
from typing import Any

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from orchestration.drawing.tally import dollars
from orchestration.engine.values import as_text

register = template.Library()
register.filter("as_text", as_text)
register.filter("dollars", dollars)

TONES = {"queued": "info", "running": "info", "waiting": "warning", "finished": "ok", "failed": "error"}
# The further states of a test case.
TONES |= {"judging": "info", "passed": "ok"}


@register.filter
def markdown(value: Any) -> SafeString:
    from orchestration.drawing.markdown import render

    return mark_safe(render(as_text(value)))


@register.filter
def status_badge(status: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', TONES.get(status, ""), status.capitalize())


@register.filter
def when(moment: datetime) -> SafeString:
    # Relative, since the server does not know the reader's time zone.
    ago = str(naturaltime(moment)).partition(",")[0].removesuffix(" ago")
    words = "just now" if ago == "now" or "second" in ago else f"{ago} ago"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC", words
    )


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
