"""Lists of hosts that a call may reach. Each entry is HOST, *.DOMAIN or either with :PORT."""

import ipaddress
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

WEB_PORTS = {"http": 80, "https": 443}  # what an entry without a port allows
UNPRIVILEGED_PORTS = range(1024, 65536)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address_of(url: str) -> Address:
    """Raises ValueError unless the URL is an http or https one with a plain host."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removesuffix(".")
    is_plain = host.isascii() and all(letter.isalnum() or letter in "-_.:" for letter in host)
    if parts.scheme not in WEB_PORTS or not host or not is_plain or parts.port == 0:
        raise ValueError("not an http or https address")
    return Address(host, parts.port or WEB_PORTS[parts.scheme])


def host_of(url: str) -> str:
    """The entry that allows the URL's server and no other."""
    return str(address_of(url))


def allows(hosts: Sequence[str], address: Address) -> bool:
    for entry in hosts:
        name, port = split_entry(entry)
        ports = [port] if port is not None else list(WEB_PORTS.values())
        matches = address.host.endswith(name[1:]) if name.startswith("*.") else address.host == name
        if matches and address.port in ports:
            return True
    return False


def split_entry(entry: str) -> tuple[str, int | None]:
    name, _, port = entry.rpartition(":") if ":" in entry else (entry, "", "")
    return name.lower().strip("[]").removesuffix("."), int(port) if port else None


def loopback_addresses(hosts: Sequence[str]) -> list[Address]:
    """The listed servers of this machine. Programs bypass a proxy for those, so each needs a port inside."""
    found = {}
    for name, port in map(split_entry, hosts):
        if name in ("localhost", "127.0.0.1") and port and port in UNPRIVILEGED_PORTS:
            found[port] = Address(name, port)
    return list(found.values())


def is_literal(host: str) -> bool:
    """Whether the host means the same whatever a name server says."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return True


def is_local(host: str) -> bool:
    """Whether it is this machine, or a link-local address such as a cloud's metadata service."""
    if host == "localhost" or not is_literal(host):
        return host == "localhost"
    number = ipaddress.ip_address(host)
    if isinstance(number, ipaddress.IPv6Address) and number.ipv4_mapped:
        number = number.ipv4_mapped
    return number.is_loopback or number.is_link_local or number.is_unspecified
