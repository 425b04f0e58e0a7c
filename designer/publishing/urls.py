from django.urls import path

from .views import page, playback, share

app_name = "publishing"
urlpatterns = [
    path("workflows/<uuid:workflow_id>/share", share.share, name="share"),
    path("runs/<uuid:run_id>/share", playback.share_run, name="share_run"),
    path("playback/<slug:key>", playback.playback, name="playback"),
    path("use/<slug:key>/", page.page, name="page"),
    path("use/<slug:key>/<uuid:run_id>/", page.answer, name="answer"),
    path("use/<slug:key>/<uuid:run_id>/turn", page.turn, name="turn"),
    path("use/<slug:key>/<uuid:run_id>/stop", page.stop, name="stop"),
]
