"""The compilers and package managers on the user's PATH, and the least of the disk that lets each one run.

Their own folders also hold logins, such as ~/.cargo/credentials.toml and Maven's settings.xml, so the parts
that a toolchain needs are named one by one.
"""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from apps.sandbox.programs import PROGRAM_FOLDERS, chain, holds_any

TOOLS = (
    *("git", "make", "cmake", "cc", "uv", "uvx", "npm", "npx", "pnpm", "yarn", "bun", "deno"),
    *("go", "gofmt", "cargo", "rustc", "java", "javac", "mvn", "gradle"),
)
# An installation is known by one of its files, and is then given the listed parts.
LAYOUTS = {
    "pkg/tool": (".",),  # Go
    "lib/jvm.cfg": (".",),  # Java
    "bin/m2.conf": ("bin", "boot", "lib", "conf/logging"),  # Maven
    "conda-meta": (*PROGRAM_FOLDERS, "share"),
    "pyvenv.cfg": (*PROGRAM_FOLDERS, "pyvenv.cfg"),
    "shims": ("bin", "libexec", "shims", "versions", "version"),  # pyenv and its kin
    "libexec/git-core": ("bin", "libexec", "share/git-core"),
    "lib/rustlib": PROGRAM_FOLDERS,
    "init.d": ("bin", "lib"),  # Gradle
}
HOMEBREW_PARTS = ("Cellar", "opt", "bin", "lib")
# Distributions keep parts of Java and Maven in /etc. Java's `management` folder there holds passwords.
SYSTEM_SETTINGS = ("maven/m2.conf", "maven/logging", "m2.conf", "crypto-policies")
JAVA_SETTINGS = ("*.cfg", "*.conf", "*.properties", "security", "*/*/conf/security", "*/*/lib")
CHOSEN_VERSIONS = ("PYENV_VERSION", "RUSTUP_TOOLCHAIN")


@dataclass
class Toolchains:
    paths: set[Path] = field(default_factory=set)  # to be bound, each at its own place
    links: dict[Path, Path] = field(default_factory=dict)  # from where PATH finds a program to where it is


def toolchain_variables() -> dict[str, str]:
    """By these a toolchain finds its parts, and the version that the user chose, from another home folder."""
    variables = {name: os.environ[name] for name in CHOSEN_VERSIONS if name in os.environ}
    java_home = Path(os.environ.get("JAVA_HOME", ""))
    if java_home.is_absolute() and (java_home / "bin/java").is_file():
        variables["JAVA_HOME"] = str(java_home.resolve())
    if rustup := _rustup_home():
        variables |= {"RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"}
    return variables


def find_toolchains(private: Sequence[Path]) -> Toolchains:
    """None of the paths is, or holds, a `private` one."""
    found = Toolchains()
    homes = toolchain_variables()
    programs = [Path(program).absolute() for program in map(shutil.which, TOOLS) if program]
    if "JAVA_HOME" in homes:
        programs.append(Path(homes["JAVA_HOME"], "bin/java"))
    for step in (step for program in programs for step in chain(program, set())):
        real = step.resolve()
        if step != real:
            found.links[step] = real
            continue
        parts = [part for part in _installation(real) if part.exists()]
        found.paths.update([real] if not parts or holds_any(parts, private) else parts)
    if "RUSTUP_HOME" in homes:
        rustup = Path(homes["RUSTUP_HOME"])
        found.paths.update(filter(Path.exists, (rustup / "toolchains", rustup / "settings.toml")))
    settings = [Path("/etc", name) for name in SYSTEM_SETTINGS]
    for folder in Path("/etc").glob("java*"):
        settings += [path for pattern in JAVA_SETTINGS for path in folder.glob(pattern)]
    found.paths.update(filter(Path.exists, settings))
    return found


def _installation(program: Path) -> list[Path]:
    """Empty for a lone program, whose folder, such as ~/bin, is not its own."""
    names = program.parts
    if "Cellar" in names:
        return [Path(*names[: names.index("Cellar")], part) for part in HOMEBREW_PARTS]
    if "node_modules" in names:
        return [Path(*names[: names.index("node_modules") + 2])]
    prefix = program.parent.parent
    if program.parent.name not in ("bin", "shims", "libexec"):
        return []
    if (program.parent / "rustup").exists():
        return [program.parent]  # its proxies, and cargo's subcommands
    parts = next((parts for sign, parts in LAYOUTS.items() if (prefix / sign).exists()), ())
    return [prefix / part for part in parts]


def _rustup_home() -> Path | None:
    cargo = shutil.which("cargo")
    if not cargo:
        return None
    beside_cargo = Path(cargo).absolute().parent.parent.parent / ".rustup"
    places = (Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup").absolute(), beside_cargo)
    return next((place for place in places if (place / "toolchains").is_dir()), None)
