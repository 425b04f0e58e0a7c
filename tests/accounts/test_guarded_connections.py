"""A name that was allowed, or public, when a workspace admin saved it may not be so at the next call."""

import asyncio

import pytest

from designer.connections import actions, testing
from designer.connections.models import AllowedHost, Connection
from orchestration.errors import Failure
from orchestration.llm.types import Request
from orchestration.spec import Preset
from tests.support.scripted import ScriptedServer


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize("kind", ["openai_compatible", "searxng"])
def test_each_call_checks_the_address(workspace, user, colleague, host, kind):
    def connect(name, by):
        connection = Connection(workspace=workspace)
        address = model.url.replace("127.0.0.1", host)
        actions.apply(connection, actions.Settings(name=name, kind=kind, base_url=address), by)
        return connection

    with ScriptedServer("Hello") as model:
        AllowedHost.objects.create(workspace=workspace, host=host)
        guarded, trusted = connect("guarded", colleague("ana", "admin").user), connect("trusted", user)
        allowed = testing.try_out(guarded).message
        AllowedHost.objects.all().delete()
        assert testing.try_out(trusted).message == allowed.replace("guarded", "trusted")
        refused = testing.try_out(guarded).message
    assert "allow" in refused
    assert "allow" not in allowed


def test_a_named_provider_is_checked_too(workspace):
    with ScriptedServer("Hello") as model:
        connection = Connection(workspace=workspace, name="c", kind="openai", is_guarded=True)
        connection.base_url = model.url.replace("127.0.0.1", "localhost")
        connection.save()
        models = actions.models_of(actions.host_for(workspace))
        with pytest.raises(Failure, match="does not lead to a public address"):
            asyncio.run(models.complete([Preset(model="m")], Request([{"role": "user", "content": "Hi"}])))
    assert model.calls == 0
