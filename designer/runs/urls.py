from django.urls import path

from .views import chat, figures, lists, run, starting

app_name = "runs"
urlpatterns = [
    path("workflows/<uuid:workflow_id>/runs/", lists.runs, name="list"),
    path("workflows/<uuid:workflow_id>/runs/drawing", figures.overlay, name="overlay"),
    path("workflows/<uuid:workflow_id>/runs/compare", figures.compare, name="compare"),
    path("workflows/<uuid:workflow_id>/runs/new", starting.new, name="new"),
    path("workflows/<uuid:workflow_id>/runs/new/like/<uuid:like>", starting.new, name="again"),
    path("workflows/<uuid:workflow_id>/chat/", chat.new, name="chat"),
    path("workflows/<uuid:workflow_id>/chat/<uuid:chat_id>/", chat.chat, name="conversation"),
    path("runs/<uuid:run_id>/", run.detail, name="detail"),
    path("runs/<uuid:run_id>/live", run.live, name="live"),
    path("runs/<uuid:run_id>/state", run.state, name="state"),
    path("runs/<uuid:run_id>/stop", run.stop, name="stop"),
    path("runs/<uuid:run_id>/resume", run.resume, name="resume"),
    path("runs/<uuid:run_id>/rerun", starting.rerun, name="rerun"),
    path("runs/<uuid:run_id>/delete", run.delete, name="delete"),
    path("runs/<uuid:run_id>/viewer.html", run.viewer, name="viewer"),
    path("runs/<uuid:run_id>/log.jsonl", run.log, name="log"),
    path("runs/<uuid:run_id>/rounds.<slug:ending>", run.rounds, name="rounds"),
    path("runs/<uuid:run_id>/turn", chat.turn, name="turn"),
    path("runs/<uuid:run_id>/questions/<uuid:question_id>", lists.answer, name="answer"),
    path("inbox/", lists.inbox, name="inbox"),
    path("inbox/count", lists.inbox_count, name="inbox_count"),
]
