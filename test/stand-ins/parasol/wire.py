"""What the stand-ins for parasol, paraHub and paraNode share.

They follow the transcripts of Parasol 12.20, faults included. Like the originals they talk in datagrams, so a hub
that is paused takes a message whose sender has long given up. Each is run through a link, and the folder of the
links holds their sockets: one such folder is one cluster.
"""

import _socket
import marshal
import sys

FOLDER = sys.argv[0].rpartition("/")[0]


def listen(name: str = "") -> _socket.socket:
    """With no name, the kernel picks an address."""
    own = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    own.bind(name and f"{FOLDER}/{name}.socket")
    return own


def send(own: _socket.socket, to: str | bytes, *message: object) -> bool:
    """Returns whether anyone is there. With no room for the message, it waits if the socket is one that blocks."""
    try:
        own.sendto(marshal.dumps(message), to if isinstance(to, bytes) else f"{FOLDER}/{to}.socket")
    except (ConnectionError, FileNotFoundError):
        return False
    return True


def receive(own: _socket.socket, timeout_seconds: float | None) -> tuple[tuple, bytes]:
    """The message is empty if none came in time."""
    own.settimeout(timeout_seconds)
    try:
        data, sender = own.recvfrom(1 << 18)
    except TimeoutError:
        return (), b""
    finally:
        own.settimeout(None)
    return marshal.loads(data), sender


def split_options(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Options end at the first other word, and nobody checks their names."""
    options = {}
    while words and words[0].startswith("-"):
        name, _, value = words[0][1:].partition("=")
        options[name] = value
        words = words[1:]
    return options, words
