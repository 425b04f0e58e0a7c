"""The page on which people use a published workflow. A run's address is the key to its answer."""

from typing import Any
from uuid import UUID

import orjson
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.accounts import idempotency
from designer.accounts.actions import digest, new_secret
from designer.problems import Refused
from designer.runs import actions, asking, watching
from designer.runs.models import Run
from orchestration.engine.values import as_text
from orchestration.errors import BadInput

from .. import using
from ..models import Publication, Style
from .gate import Visit, visited

REMEMBERED = "published runs"
MOST_REMEMBERED = 30


@visited
@never_cache
@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, visit: Visit) -> HttpResponse:
    publication = visit.publication
    text = asking.typed(request.POST.get("input", ""))
    fields = asking.fields_for(publication.spec.inputs, request.POST.dict())
    context = {**_frame(request, publication), "text": text, "fields": fields, "once": new_secret()}
    if request.method == "GET":
        return render(request, "publishing/page.html", context)
    try:
        if (values := asking.read(fields)) is not None:
            run_id = _start(request, publication, visit.member, text, values)
            remembered = dict.fromkeys([str(run_id), *request.session.get(REMEMBERED, [])])
            request.session[REMEMBERED] = list(remembered)[:MOST_REMEMBERED]
            return redirect("publishing:answer", publication.key, run_id)
    except Refused as refusal:
        return refusal.mark(render(request, "publishing/page.html", context | {"error": str(refusal)}))
    except BadInput as error:
        context["error"] = str(error)
    return render(request, "publishing/page.html", context, status=422)


def _start(
    request: HttpRequest, publication: Publication, user: User | None, text: str, values: dict[str, Any]
) -> UUID:
    as_chat = publication.style == Style.CHAT
    if not text.strip() and (as_chat or not values):
        raise BadInput("Type something first.")
    # A double click sends the same form twice. Going back and changing it sends another.
    key = digest(request.POST.urlencode()) if request.POST.get("once") else None
    return idempotency.once(
        f"page {publication.id}",
        key,
        None,
        lambda: using.start(publication, user, text, values, as_chat=as_chat, on_page=True).id,
    )


@visited
@never_cache
@require_http_methods(["GET", "POST"])
def answer(request: HttpRequest, visit: Visit, run_id: UUID) -> HttpResponse:
    runs = _runs(visit.publication)
    first = get_object_or_404(runs, id=run_id)
    if request.method == "GET":
        turns = using.answers(runs.filter(chat=first.chat) if first.chat else runs.filter(id=run_id))
        context = {**_frame(request, visit.publication), "first": first, "turns": list(map(_turn, turns))}
        return render(request, "publishing/answer.html", context)
    if not first.chat:
        raise BadInput("This is not a chat.")
    if not (text := asking.typed(request.POST.get("input", ""))).strip():
        raise BadInput("Type a message first.")
    return _show_turn(request, visit, using.carry_on(visit.publication, visit.member, first, text))


@visited
@never_cache
@require_GET
def turn(request: HttpRequest, visit: Visit, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(_runs(visit.publication), id=run_id)
    watching.until_settled(run, watching.POLL_SECONDS)
    if request.GET.get("seen") == _stage(run):
        return HttpResponse(status=204)
    return _show_turn(request, visit, run)


@visited
@require_POST
def stop(request: HttpRequest, visit: Visit, run_id: UUID) -> HttpResponse:
    actions.stop(get_object_or_404(_runs(visit.publication), id=run_id))
    return HttpResponse(status=204, headers={"HX-Trigger": "run:changed"})


def _runs(publication: Publication) -> QuerySet[Run]:
    return Run.objects.filter(use__publication=publication, use__on_page=True)


def _frame(request: HttpRequest, publication: Publication) -> dict[str, Any]:
    earlier = _runs(publication).filter(id__in=request.session.get(REMEMBERED, []))
    return {
        "key": publication.key,
        "title": publication.title,
        "description": publication.spec.description,
        "is_chat": publication.style == Style.CHAT,
        "earlier": earlier.order_by("-created_at").values("id", "request_line", "created_at"),
    }


def _show_turn(request: HttpRequest, visit: Visit, run: Run) -> HttpResponse:
    context = {"turn": _turn(using.answer_of(run)), "key": visit.publication.key}
    return render(request, "publishing/answer.html#turn", context)


def _turn(answer: using.Answer) -> dict[str, Any]:
    """Only plain values, so that no template can reach into the run."""
    run = answer.run
    return {
        "id": run.id,
        "request": orjson.loads(run.exchange)["request"] if run.chat else run.request_line,
        "stage": _stage(run),
        "answer": _as_markdown(answer.output),
        "why_not": answer.why_not,
    }


def _stage(run: Run) -> str:
    return "working" if run.is_working else str(run.status)


def _as_markdown(value: Any) -> str:
    if isinstance(value, dict):
        parts = (
            f"### {name.replace('_', ' ').capitalize()}\n\n{_as_markdown(part)}"
            for name, part in value.items()
        )
        return "\n\n".join(parts)
    if isinstance(value, list):
        return "\n".join("- " + _as_markdown(item).replace("\n", "\n  ") for item in value)
    return asking.as_typed(value) if isinstance(value, bool) else as_text(value)
