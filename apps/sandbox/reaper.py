"""Runs a command, then ends everything that it started: reaper.py LIFELINE SCRATCH COMMAND...

LIFELINE is a pipe from Overgraft. When it closes, by intent or by a crash, the command is ended.
The folder SCRATCH goes afterwards, since a killed Overgraft cannot remove it.
This runs as a script in a bare interpreter, so it imports as little as it can.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` costs 5 ms for its enums
import _thread
import os
import sys

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A daemon that leaves the process group still comes back to us when its parent ends."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill(pid: int) -> None:
    try:  # noqa: SIM105
        os.kill(pid, signal.SIGKILL)
    except OSError:
        pass


def watch(lifeline: int, leader: int) -> None:
    os.read(lifeline, 1)
    kill(-leader)


def children() -> list[int]:
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{entry}/stat", "rb") as stat:  # noqa: PTH123
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(entry))
        except (OSError, IndexError):
            continue
    return found


def end_orphans() -> None:
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in children():
                    kill(child)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return


def clear_away(folder: str) -> None:
    try:
        os.rmdir(folder)  # noqa: PTH106
    except OSError:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def main(lifeline: int, command: list[str]) -> int:
    adopt_orphans()
    os.set_inheritable(lifeline, False)
    try:
        leader = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=[signal.SIGPIPE])
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    _thread.start_new_thread(watch, (lifeline, leader))
    status = os.waitstatus_to_exitcode(os.waitpid(leader, 0)[1])
    kill(-leader)
    end_orphans()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    ending = main(int(sys.argv[1]), sys.argv[3:])
    clear_away(sys.argv[2])
    os._exit(ending)
