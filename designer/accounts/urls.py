from django.urls import path

from . import views

app_name = "accounts"
urlpatterns = [
    path("sign-in/<slug:secret>", views.follow_link, name="link"),
]
