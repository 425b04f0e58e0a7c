from django.urls import path
from django.views.generic import TemplateView

app_name = "workflows"
urlpatterns = [
    path("", TemplateView.as_view(template_name="base.html"), name="home"),
    path("workflows/<uuid:workflow_id>/", TemplateView.as_view(template_name="base.html"), name="edit"),
]
