"""Which network addresses a workflow may reach. Nothing here opens a connection."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

# IPv6 ranges whose last four bytes are an IPv4 address: mapped, compatible, translated and NAT64.
_HOLDS_IPV4 = [ip_network(net) for net in ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
# Not public, though some versions of Python say so. The last is a cloud's own control address.
_ALSO_PRIVATE = [
    ip_network(net)
    for net in ("192.0.0.0/24", "64:ff9b:1::/48", "2002::/16", "fec0::/10", "168.63.129.16/32")
]
_PORTS = {"http": 80, "https": 443}


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and any(ip in net for net in _HOLDS_IPV4):
        ip = IPv4Address(ip.packed[-4:])
    special = ip.is_multicast or ip.is_reserved or any(ip in net for net in _ALSO_PRIVATE)
    return ip.is_global and not special


def host_and_port(address: str) -> tuple[str, int | None]:
    """Reads a host as people type it: bare, with a port, or as a whole URL. Nonsense names no host."""
    address = address.strip()
    if "://" not in address:
        address = f"//[{address}]" if address.count(":") > 1 and "[" not in address else f"//{address}"
    try:
        parts = urlsplit(address)
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
        return host, parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        return "", None


def names_host(entry: str, url: str) -> bool:
    """Whether `entry` is the URL's host. An entry without a port stands for every port."""
    (host, port), (url_host, url_port) = host_and_port(entry), host_and_port(url)
    return bool(host) and host == url_host and port in (None, url_port)


def is_listed(url: str, allowed_hosts: Iterable[str]) -> bool:
    """Like `names_host`, for a list whose entries may also be patterns such as *.example.com."""
    url_host, url_port = host_and_port(url)
    return bool(url_host) and any(
        fnmatchcase(url_host, host) and port in (None, url_port)
        for host, port in map(host_and_port, allowed_hosts)
    )
