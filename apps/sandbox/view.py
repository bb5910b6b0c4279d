"""Which of this machine's files a command sees under bubblewrap."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from apps.sandbox.programs import installations, interpreters_of
from apps.sandbox.toolchains import find_toolchains

# Never `/` itself: even read-only, that leaves the host's Unix sockets within reach.
SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")))
SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "passwd", "group", "hosts", "nsswitch.conf", "os-release"),
    *("services", "protocols", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs"),
    *("pki/ca-trust", "ca-certificates/extracted"),
)
# In a virtual environment or a conda one, these may hold the password of a package index.
INDEX_SETTINGS = ("pip.conf", ".condarc", "condarc", "etc/npmrc")


@dataclass(frozen=True)
class View:
    """What is readable besides the system's own folders."""

    paths: Sequence[Path]
    links: dict[Path, Path]
    index_settings: Sequence[Path]

    def options(self) -> Iterator[str]:
        for link, target in self.links.items():
            yield from ("--symlink", str(target), str(link))
        for path in self.paths:
            yield from ("--ro-bind", str(path), str(path))


def view_for(programs: Sequence[str], mounts: Sequence[Path], private: Sequence[Path]) -> View:
    toolchains = find_toolchains(private)
    installed = {path for program in programs for path in installations([program], private)}
    installed.update(interpreters_of(mounts, private))
    paths = outermost({*installed, *toolchains.paths, *mounts})
    bound = (*SYSTEM, *paths, Path("/etc/alternatives"))
    links = {link: target for link, target in toolchains.links.items() if not _is_within(link, bound)}
    settings = [folder / name for folder in installed.difference(mounts) for name in INDEX_SETTINGS]
    return View(paths, links, [path for path in settings if path.is_file()])


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Without those that the system's folders, or another of them, already hold."""
    bound = list(SYSTEM)
    for path in sorted(paths):
        if not _is_within(path, bound):
            bound.append(path)
    return bound[len(SYSTEM) :]


def system_options(network: bool) -> Iterator[str]:
    for folder in SYSTEM:
        if folder.is_symlink():
            yield from ("--symlink", str(folder.readlink()), str(folder))
        else:
            yield from ("--ro-bind-try", str(folder), str(folder))
    for name in (*SETTINGS, "resolv.conf") if network else SETTINGS:
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")


def is_system_setting(path: Path) -> bool:
    return _is_within(path, [Path("/etc", name) for name in SETTINGS])


def places_of(hidden: Iterable[Path], bound: Sequence[Path]) -> list[Path]:
    """Each place inside where one of `hidden` would show. Links may bind a folder under several names."""
    places = set()
    for real in (path.resolve() for path in hidden if path.exists()):
        for folder in bound:
            if real.is_relative_to(folder.resolve()) and not (folder in SYSTEM and folder.is_symlink()):
                places.add(folder / real.relative_to(folder.resolve()))
    return [place for place in sorted(places) if places.isdisjoint(place.parents)]


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    """As `Path.is_relative_to`, which is many times slower."""
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)
