"""A read-only link to one run's playback."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from designer.accounts.access import WorkspaceRequest, needs, public
from designer.pages import dialog, full_address
from designer.runs import jobs
from designer.runs.access import run_or_404

from ..models import PlaybackLink
from .gate import gone, unlisted


@needs("editor")
@require_http_methods(["GET", "POST"])
def share_run(request: WorkspaceRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(request, run_id)
    links = PlaybackLink.objects.filter(run=run)
    if "revoke" in request.POST:
        links.delete()
    elif request.method == "POST":
        PlaybackLink.objects.get_or_create(run=run, defaults={"with_prompts": "with_prompts" in request.POST})
    link = links.first()
    context = {"run": run, "link": link, "address": link and full_address(request, link.get_absolute_url())}
    return dialog(request, "publishing/share_run.html", context)


@public
@never_cache
@require_GET
def playback(request: HttpRequest, key: str) -> HttpResponse:
    from orchestration.drawing.viewer import viewer_html

    link = PlaybackLink.objects.filter(key=key, run__workflow__deleted_at=None).first()
    if link is None:
        return gone(request)
    events = link.run.events()
    page = viewer_html(jobs.job_of(link.run, events).workflow, events, public=not link.with_prompts)
    # The viewer carries a stricter policy of its own, which names its one script and style.
    return unlisted(HttpResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"}))
