"""A link between the browser and the board's server that a test can break."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Link(ThreadingTCPServer):
    """Passes connections on to a port of this machine. Its threads end with their connections."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, server_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.server_port = server_port
        self.port = self.server_address[1]
        # While this is set, a save reaches the server, and the connection breaks in place of its answer.
        self.loses_answers = False
        # While this is clear, the answer to a save waits.
        self.answers_flow = threading.Event()
        self.answers_flow.set()
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Connection(BaseRequestHandler):
    server: Link
    is_saving = False

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            threading.Thread(target=self.pass_requests, args=[upstream], daemon=True).start()
            while answer := upstream.recv(1 << 16):
                if self.is_saving:
                    self.server.answers_flow.wait()
                    if self.server.loses_answers:
                        return
                self.request.sendall(answer)

    def pass_requests(self, upstream: socket.socket) -> None:
        with suppress(OSError):
            while request := self.request.recv(1 << 16):
                if request.startswith((b"GET ", b"POST ")):
                    self.is_saving = request.startswith(b"POST ")
                upstream.sendall(request)
            upstream.shutdown(socket.SHUT_WR)
