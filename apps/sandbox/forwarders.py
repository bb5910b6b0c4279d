"""Offers the gateway's Unix sockets on a container's loopback, with whichever interpreter the image has.

Each program takes the sockets' folder and the ports, each of which is also a socket's name. It prints a line
once it listens and has reached the gateway, and then forwards until the container ends.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

PYTHON = """
import socket, sys, threading
def start(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()
def copy(source, destination):
    try:
        for data in iter(lambda: source.recv(65536), b""):
            destination.sendall(data)
    finally:
        destination.shutdown(socket.SHUT_WR)
def serve(listener, path):
    while True:
        client, gateway = listener.accept()[0], socket.socket(socket.AF_UNIX)
        gateway.connect(path)
        start(copy, client, gateway)
        start(copy, gateway, client)
for port in sys.argv[2:]:
    socket.socket(socket.AF_UNIX).connect(sys.argv[1] + "/" + port)
    start(serve, socket.create_server(("127.0.0.1", int(port))), sys.argv[1] + "/" + port)
print("ready", flush=True)
threading.Event().wait()
"""
NODE = """
const net = require("net"), [folder, ...ports] = process.argv.slice(2);
let waiting = ports.length;
for (const port of ports) {
  net.createServer({allowHalfOpen: true}, client => {
    const gateway = net.connect({path: `${folder}/${port}`, allowHalfOpen: true});
    client.on("error", () => gateway.destroy()).pipe(gateway);
    gateway.on("error", () => client.destroy()).pipe(client);
  }).listen(Number(port), "127.0.0.1", () => {
    net.connect(`${folder}/${port}`, () => --waiting || console.log("ready")).end();
  });
}
"""
PERL = """
use IO::Socket;
my ($folder, @ports) = @ARGV;
$SIG{CHLD} = "IGNORE";
for my $port (@ports) {
  IO::Socket::UNIX->new(Peer => "$folder/$port") or die $!;
  my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$port", Listen => 128) or die $!;
  next if fork;
  close STDOUT;
  while (1) {
    my $client = $listener->accept or next;
    next if fork;
    my $gateway = IO::Socket::UNIX->new(Peer => "$folder/$port") or exit;
    my ($source, $destination) = fork() ? ($client, $gateway) : ($gateway, $client);
    while (sysread $source, my $data, 65536) { print $destination $data or last }
    shutdown $destination, 1;
    exit;
  }
}
print "ready\\n";
"""
PROGRAMS = {"perl": PERL, "python3": PYTHON, "node": NODE}  # the quickest to start comes first
NEEDS = "For its network it needs perl, python3 or node, and an engine that can mount a Unix socket."


def write_forwarders(folder: Path, seen_as: str, ports: Sequence[int]) -> None:
    """Writes the script `forward`, which returns once the ports are open, and fails if they cannot be."""
    lines = []
    for interpreter, program in PROGRAMS.items():
        (folder / f"forward-{interpreter}").write_text(program)
        command = shlex.join([interpreter, f"{seen_as}/forward-{interpreter}", seen_as, *map(str, ports)])
        lines.append(f"({command} </dev/null 2>/dev/null &) | read -r _ && exit")
    lines.append(f"echo {shlex.quote(NEEDS)} >&2; exit 1")
    (folder / "forward").write_text("\n".join(lines))
