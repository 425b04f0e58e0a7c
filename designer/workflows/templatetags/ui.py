from django import template
from django.utils.safestring import SafeString, mark_safe

from orchestration.drawing import icons

register = template.Library()


@register.simple_tag
def icon(name: str) -> SafeString:
    return mark_safe(icons.icon(name))
