from django.urls import include, path

from .views import editor, files, history, library

app_name = "workflows"

of_one_workflow = [
    path("", editor.edit, name="edit"),
    path("change", editor.change, name="change"),
    path("describe", editor.describe, name="describe"),
    path("outline", editor.outline, name="outline"),
    path("mcp-tools", editor.mcp_tools, name="mcp_tools"),
    path("open", editor.open_inner, name="open_inner"),
    path("thumbnail", library.thumbnail, name="thumbnail"),
    path("rename", library.rename, name="rename"),
    path("duplicate", library.duplicate, name="duplicate"),
    path("discard", library.discard, name="discard"),
    path("restore", library.restore, name="restore"),
    path("history/", history.history, name="history"),
    path("history/<int:number>/", history.history, name="revision"),
    path("history/<int:number>/name", history.name, name="name_version"),
    path("history/<int:number>/restore", history.restore, name="restore_revision"),
    path("yaml/", files.source, name="source"),
    path("export/<slug:format>", files.export, name="export"),
]
urlpatterns = [
    path("", library.home, name="home"),
    path("bin/", library.show_bin, name="bin"),
    path("bin/empty", library.empty_bin, name="empty_bin"),
    path("examples/<slug:slug>", library.from_example, name="example"),
    path("workflows/new", library.new, name="new"),
    path("workflows/import", files.import_, name="import"),
    path("workflows/<uuid:workflow_id>/", include(of_one_workflow)),
]
