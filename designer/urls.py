from django.urls import include, path

from designer import views
from designer.api import api

urlpatterns = [
    path("healthz", views.health, name="health"),
    path("api/v1/", api.urls),
    path("", include("designer.accounts.urls")),
    path("", include("designer.connections.urls")),
    path("", include("designer.workflows.urls")),
    path("", include("designer.runs.urls")),
    path("", include("designer.cases.urls")),
    path("", include("designer.publishing.urls")),
]

handler400 = views.bad_request
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
