from django.urls import path

from . import views

app_name = "cases"
urlpatterns = [
    path("workflows/<uuid:workflow_id>/tests/", views.cases, name="list"),
    path("workflows/<uuid:workflow_id>/tests/new", views.new, name="new"),
    path("workflows/<uuid:workflow_id>/tests/upload", views.upload, name="upload"),
    path("workflows/<uuid:workflow_id>/tests/cases.<slug:format>", views.download, name="download"),
    path("workflows/<uuid:workflow_id>/tests/run", views.start, name="start"),
    path("runs/<uuid:run_id>/as-case", views.from_run, name="from_run"),
    path("cases/<uuid:case_id>/", views.edit, name="edit"),
    path("cases/<uuid:case_id>/delete", views.delete, name="delete"),
    path("tests/<uuid:batch_id>/", views.batch, name="batch"),
    path("tests/<uuid:batch_id>/stop", views.stop, name="stop"),
]
