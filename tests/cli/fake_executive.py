"""A Fabric Executive on loopback that serves what a test tells it to. It shares no table with the product."""

import contextlib
import socket
import struct
import threading

MAGIC = 0x31E0CC01
HEADER = 56
NO_RESOURCES, NO_GROUP, NO_PORT, NO_IMAGE, PORT_SILENT = 0x0100, 0x0B00, 0x0C00, 0x0F00, 0x1100
GROUP_LIST, GROUP_PORTS, COUNTERS, FREEZE, RELEASE, IMAGE_INFO, GROUP_LINKS = 0xA0, 0xA2, 0xA3, 0xA7, 0xA8, 0xAB, 0xB6
HANG_UP = object()


def frame(mad, mad_length=None):
    return struct.pack(">IIII8x", MAGIC, 24 + len(mad), 0x80, len(mad) if mad_length is None else mad_length) + mad


def attribute_of(mad):
    return int.from_bytes(mad[16:18], "big")


def reply(request, records=(), status=0, stride=None):
    """The MAD that answers `request`. A table's records are padded to whole words, as the manager's are."""
    header = bytearray(request[:24].ljust(HEADER, b"\0"))
    header[3] = 0x81 if request[3] in (1, 2) else 0x92
    header[4:6] = status.to_bytes(2, "big")
    records = [bytes(record).ljust(-(-len(record) // 8) * 8, b"\0") for record in records]
    if header[3] == 0x92 and records:
        header[44:46] = ((stride or len(records[0])) // 8).to_bytes(2, "big")
    return bytes(header) + b"".join(records)


def serving(*records, **options):
    return lambda request: [frame(reply(request, records, **options))]


class Executive:
    """`answer` takes each request and gives the pieces to send, of which the last may be HANG_UP."""

    def __init__(self, answer, tls=None):
        self.answer, self.tls = answer, tls
        self.requests = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.fe = ["--fe", f"127.0.0.1:{self.port}"]
        self.oob = ["-b", "127.0.0.1", "-p", str(self.port)]
        self._thread = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join(30)
        self._listener.close()

    def _accept(self):
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            connection.settimeout(60)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(OSError), connection:
                self._serve(self.tls.wrap_socket(connection, server_side=True) if self.tls else connection)

    def _serve(self, connection):
        with connection, connection.makefile("rb") as stream:
            while len(header := stream.read(24)) == 24:
                magic, length, _, mad_length = struct.unpack(">IIII8x", header)
                if magic != MAGIC:
                    return
                self.requests.append(stream.read(length - 24)[:mad_length])
                for piece in self.answer(self.requests[-1]):
                    if piece is HANG_UP:
                        return
                    connection.sendall(piece)


class Port:
    def __init__(self, name, guid, lid, number=1, errors=0, packets=0, status=0, rcv_errors=0):
        self.name, self.guid, self.lid, self.number = name, guid, lid, number
        self.errors, self.packets, self.status, self.rcv_errors = errors, packets, status, rcv_errors


class Pa:
    """A PA with `images`, oldest first, each a list of Ports, ten seconds apart. The oldest `on_disk` need no lease.

    `meddle` sees each request first, and may give the pieces to send in place of the answer.
    """

    START = 1_800_000_000  # 2027-01-15T08:00:00Z
    FROZEN = 1 << 32

    def __init__(self, images, on_disk=0, links=(), meddle=lambda request: None):
        self.images = dict(enumerate(images, 1))
        self.on_disk, self.links, self.meddle = on_disk, links, meddle
        self.leases, self.freezes = set(), 0
        self._by_address = {}

    def __call__(self, request):
        pieces = self.meddle(request)
        return (
            [frame(reply(request, *self._answer(attribute_of(request), request[HEADER:])))]
            if pieces is None
            else pieces
        )

    def _find(self, image_id):
        number, offset, time = struct.unpack_from(">QiI", image_id)
        if number == 2**64 - 1:
            number = (time - self.START) // 10 + 1
            return number if number in self.images else None
        if number >= self.FROZEN and number not in self.leases:
            return None
        base = number % self.FROZEN or max(self.images)
        if base not in self.images or base + offset not in self.images:
            return None
        return number if number and not offset else base + offset

    def _answer(self, attribute, data):
        if attribute == GROUP_LIST:
            return [b"All".ljust(64, b"\0")], 0
        start = {GROUP_PORTS: 64, COUNTERS: 24}.get(attribute, 0)
        number = self._find(data[start:])
        if number is None:
            return [], NO_IMAGE
        index = number % self.FROZEN
        time = self.START + 10 * (index - 1)
        if attribute == FREEZE:
            self.freezes += 1
            number = index if index <= self.on_disk else self.freezes * self.FROZEN + index
            self.leases.add(number)
        image_id = struct.pack(">QiI", number, 0, time)
        if attribute == RELEASE:
            self.leases.discard(number)
        if attribute in (FREEZE, RELEASE):
            return [image_id], 0
        if attribute == IMAGE_INFO:
            return [(image_id + struct.pack(">Q44xI", time, 10)).ljust(232, b"\0")], 0
        if attribute == GROUP_LINKS:
            return [image_id + struct.pack(">IIBB6x", *link) for link in self.links], 0
        ports = self.images[index]
        if attribute == GROUP_PORTS:
            if not data.startswith(b"All\0"):
                return [], NO_GROUP
            return [image_id + struct.pack(">Q64sIB", p.guid, p.name.encode(), p.lid, p.number) for p in ports], 0
        if index not in self._by_address:
            self._by_address[index] = {(p.lid, p.number): p for p in ports}
        port = self._by_address[index].get(struct.unpack_from(">IB", data))
        if port is None or port.status:
            return [], port.status if port else NO_PORT
        return [
            data[:24] + image_id + struct.pack(">16xQ24xQ8xQ129xB6x", port.packets, port.errors, port.rcv_errors, 5)
        ], 0
