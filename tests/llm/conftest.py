import socket

import pytest

from tests.support.scripted import used_ports


@pytest.fixture(autouse=True)
def no_stray_requests(monkeypatch):
    """litellm makes requests of its own and hides their failure, so they are both stopped and counted."""
    strays, look_up = [], socket.getaddrinfo

    def only_our_servers(host, port, *arguments, **options):
        if host == "127.0.0.1" and port in used_ports:
            return look_up(host, port, *arguments, **options)
        strays.append((host, port))
        raise socket.gaierror("Not one of the test's servers.")

    monkeypatch.setattr(socket, "getaddrinfo", only_our_servers)
    yield
    assert strays == []
