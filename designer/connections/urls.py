from django.urls import path

from . import views

app_name = "connections"
urlpatterns = [
    path("connections/", views.overview, name="list"),
    path("connections/new", views.edit, name="new"),
    path("connections/offers", views.offers, name="offers"),
    path("connections/adopt", views.adopt, name="adopt"),
    path("connections/<uuid:connection_id>/", views.edit, name="edit"),
    path("connections/<uuid:connection_id>/default", views.make_default, name="default"),
    path("connections/<uuid:connection_id>/delete", views.delete, name="delete"),
    path("connections/secrets", views.secrets, name="secrets"),
    path("connections/hosts", views.hosts, name="hosts"),
    path("connections/programs", views.programs, name="programs"),
    path("connections/folder", views.folder, name="folder"),
]
