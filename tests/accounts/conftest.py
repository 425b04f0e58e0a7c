import pytest
from django.contrib.auth.models import User
from django.test import Client

from designer.accounts.models import Membership


@pytest.fixture
def colleague(workspace):
    """colleague("ana", "editor") is a membership with a signed-in `client`, and "ana's password"."""

    def join(name, role="editor"):
        user = User.objects.create_user(name, password=f"{name}'s password")
        member = Membership.objects.create(workspace=workspace, user=user, role=role)
        member.client = Client()
        member.client.force_login(user)
        return member

    return join
