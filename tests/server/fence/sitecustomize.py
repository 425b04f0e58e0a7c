"""On a server's PYTHONPATH, lets it reach only FENCE_PORTS on loopback, and look up no name."""

import os
import sys

ALLOWED = {("127.0.0.1", int(port)) for port in os.environ["FENCE_PORTS"].split()}


def refuse_strangers(event, arguments):
    if event == "socket.connect" and arguments[1][:2] not in ALLOWED:
        place = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] != "127.0.0.1":
        place = arguments[0]
    else:
        return
    print(f"Fenced off: {place!a}", file=sys.stderr, flush=True)
    raise OSError("Fenced off")


sys.addaudithook(refuse_strangers)
