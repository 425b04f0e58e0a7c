from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from designer.runs import listing, recording
from designer.runs.models import Run


def add_runs(workflow, texts, **fields):
    # All at the same instant, which is the hard case for paging.
    shared = {
        "workspace": workflow.workspace,
        "workflow": workflow,
        "revision": workflow.head,
        "created_at": timezone.now(),
    }
    runs = [Run(**shared, **{"status": "finished"} | fields) for _ in texts]
    for run, text in zip(runs, texts, strict=True):
        recording.describe(run, text, "Done")
    Run.objects.bulk_create(runs)


def all_pages(workflow, **filters):
    pages = [listing.page_of(workflow, **filters)]
    while pages[-1].older:
        pages.append(listing.page_of(workflow, before=pages[-1].older, **filters))
    return [[run.request_line for run in page.runs] for page in pages]


def test_paging_shows_every_run_once(workflow):
    add_runs(workflow, [str(number) for number in range(120)])
    pages = all_pages(workflow)
    assert [len(page) for page in pages] == [50, 50, 20]
    assert sorted(int(line) for page in pages for line in page) == list(range(120))


def test_search_ignores_case_in_any_script_and_takes_wildcards_as_text(workflow):
    add_runs(workflow, ["ВОЗВРАТ денег", "100% sure", "1000 sure"])
    assert all_pages(workflow, search="денег возврат") == [["ВОЗВРАТ денег"]]
    assert all_pages(workflow, search="0%") == [["100% sure"]]


def test_a_search_goes_on_where_it_left_off(workflow, monkeypatch):
    monkeypatch.setattr(listing, "SEARCHED_AT_ONCE", 10)
    add_runs(workflow, [f"{'needle' if number % 7 == 0 else 'hay'} {number}" for number in range(40)])
    pages = all_pages(workflow, search="needle")
    assert len(pages) == 4
    assert sorted(int(line.split()[1]) for page in pages for line in page) == [0, 7, 14, 21, 28, 35]


def test_the_status_filter(workflow):
    add_runs(workflow, ["good"])
    add_runs(workflow, ["bad"], status="failed")
    assert all_pages(workflow, status="failed") == [["bad"]]


def test_the_page_makes_as_many_queries_for_many_runs_as_for_one(client, workflow):
    counts = []
    for number in (1, 60):
        add_runs(workflow, ["<b>text</b>"] * number)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(reverse("runs:list", args=[workflow.id]))
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "&lt;b&gt;text" in page.text


def test_a_mangled_cursor_gets_a_message(client, workflow):
    refusal = client.get(reverse("runs:list", args=[workflow.id]), {"before": "yesterday"})
    assert refusal.status_code == 400
    assert "Start from the first page" in refusal.text
