"""An OpenAI-compatible server on loopback, which can be told to misbehave, stop and start again."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **more):
    return 200, {"choices": [{"message": {"content": content, **more}, "finish_reason": finish_reason}]}


def prompt_of(body):
    content = body["messages"][0]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def images_of(body):
    content = body["messages"][0]["content"]
    return [] if isinstance(content, str) else [part["image_url"]["url"] for part in content[:-1]]


class MockServer:
    """`answer` turns a request's body into a status, a reply and any headers. By default it echoes the prompt.

    With an SSL context as `tls`, it speaks https.
    """

    def __init__(self, tls=None):
        self.models, self.port, self._tls = ["tiny"], 0, tls
        self.answer = lambda body: completion(f"On {prompt_of(body)}")
        self.bodies, self.headers = [], []
        self.start()

    @property
    def entry(self):
        scheme = "https" if self._tls else "http"
        return {"kind": "server", "url": f"{scheme}://127.0.0.1:{self.port}/v1", "model": "tiny"}

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.mock, self.port = self, self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listed = {"data": [{"id": name} for name in self.server.mock.models]}
        self._reply(*((200, listed) if self.path == "/v1/models" else (404, "Not here")))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.mock.bodies.append(body)
        # Without a reply, the connection just closes.
        if reply := self.server.mock.answer(body):
            self._reply(*reply)

    def _reply(self, status, reply, headers=()):
        self.server.mock.headers.append({name.lower(): value for name, value in self.headers.items()})
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in [("content-length", len(content)), ("retry-after-ms", 1), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
