import itertools

import pytest
from django.contrib.auth.models import User
from django.test import Client

from designer.accounts import actions
from designer.accounts.models import Membership, Workspace

pytest_plugins = ["tests.support.app"]


@pytest.fixture
def owner(db):
    return actions.owner()


@pytest.fixture
def workspace(owner):
    return owner.workspace


@pytest.fixture
def user(owner):
    return owner.user


@pytest.fixture
def client(user):
    """Signed in as the owner."""
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def api(owner):
    """Sends the owner's token."""
    return Client(headers={"Authorization": f"Bearer {actions.new_token(owner)}"})


@pytest.fixture
def stranger(db):
    return Client()


@pytest.fixture
def client_as(workspace):
    """client_as("viewer") is a colleague; client_as("admin", elsewhere=True) is in another workspace."""
    numbers = itertools.count(1)

    def signed_in(role, *, elsewhere=False):
        user = User.objects.create_user(f"{role}{next(numbers)}")
        home = Workspace.objects.create(name="Elsewhere") if elsewhere else workspace
        Membership.objects.create(workspace=home, user=user, role=role)
        client = Client()
        client.force_login(user)
        return client

    return signed_in
