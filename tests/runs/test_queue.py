from datetime import timedelta

from django.utils import timezone

from designer.runs import actions, queue
from designer.runs.journal import Journal, commit
from designer.runs.models import Run, encode


def lapse(run):
    Run.objects.filter(id=run.id).update(due_at=timezone.now() - timedelta(seconds=1))


def write(claimed, seq, **fields):
    journal = Journal(None, claimed, [], set())
    event = {"seq": seq, "t": 1.0, "type": "notice", "path": "a", **fields}
    commit({journal: [(event, encode(event))]})
    return journal


def test_a_wake_up_that_comes_twice_claims_once(run):
    assert queue.claim(run.id, "first").epoch == 1
    assert queue.claim(run.id, "second") is None


def test_a_live_lease_is_left_alone_and_a_lapsed_one_is_queued(run):
    queue.claim(run.id, "first")
    lapse(run)
    queue.renew([run.id], "first")
    assert queue.sweep() == []
    lapse(run)
    queue.renew([run.id], "someone else")
    assert queue.sweep() == [run.id]
    assert queue.claim(run.id, "second").epoch == 2


def test_a_worker_that_lost_its_lease_records_nothing(run):
    stale = queue.claim(run.id, "frozen")
    lapse(run)
    queue.sweep()
    assert write(stale, 1, text="while queued").lost
    current = queue.claim(run.id, "second")
    assert write(stale, 1, text="after the new claim").lost
    assert not write(current, 1, text="kept").lost
    assert [event["text"] for event in run.events()] == ["kept"]


def test_a_forgotten_run_is_offered_until_it_is_claimed(run):
    assert queue.sweep() == []
    lapse(run)
    assert queue.sweep() == queue.sweep() == [run.id]
    queue.claim(run.id, "first")
    assert queue.sweep() == []


def interrupt(run, times):
    for _ in range(times):
        assert queue.claim(run.id, "doomed")
        lapse(run)
        queue.sweep()
    run.refresh_from_db()


def test_a_run_that_keeps_losing_its_worker_fails_and_says_why(run):
    interrupt(run, queue.MOST_INTERRUPTIONS + 1)
    assert run.status == "failed"
    assert "interrupted 6 times in a row" in run.events()[-1]["error"]
    actions.resume(run)
    assert (run.status, run.interruptions) == ("queued", 0)


def test_progress_forgives_earlier_interruptions(run):
    interrupt(run, queue.MOST_INTERRUPTIONS)
    write(queue.claim(run.id, "luckier"), 1, type="effect_finished", effect="python")
    run.refresh_from_db()
    assert run.interruptions == 0


def test_a_run_stopped_in_the_queue_is_never_claimed_and_has_a_whole_journal(run):
    actions.stop(run)
    assert queue.claim(run.id, "late") is None
    assert [(event["type"], event.get("status")) for event in run.events()] == [
        ("run_started", None),
        ("run_ended", "stopped"),
    ]


def test_a_stop_outlives_the_worker_that_missed_it(run):
    queue.claim(run.id, "doomed")
    actions.stop(run)
    lapse(run)
    queue.sweep()
    run.refresh_from_db()
    assert run.status == "stopped"
