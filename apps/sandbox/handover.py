"""Opens ports inside a private network, then becomes the command: handover.py CHANNEL PORTS COMMAND...

A listening socket stays in the network that it was made in, wherever it is passed. So these go out over the
Unix socket CHANNEL, Overgraft accepts their connections, and no forwarding process has to stay behind.
This runs as a script in Overgraft's own bare interpreter, so it imports as little as it can.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` and `socket` cost 10 ms for their enums
import _socket as socket
import os
import sys


def main(channel: socket.socket, ports: list[str], command: list[str]) -> int:
    for port in ports:
        listener = socket.socket()
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(socket.SOMAXCONN)
        descriptor = listener.fileno().to_bytes(4, sys.byteorder)
        channel.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor)])
        listener.close()
    channel.close()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
    return 127


if __name__ == "__main__":
    sys.exit(main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2].split(","), sys.argv[3:]))
