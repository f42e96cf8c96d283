import errno
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from unittest import mock

import huggingface_hub
import pooch
import pytest

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.weights import locate

PAGE = b"\n<!DOCTYPE html><html>Sign in</html>"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Gives its `answers` in turn, each a status, a body and any bytes that it withholds. The last is repeated."""
    state = SimpleNamespace(answers=[], asked=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *withheld = state.answers[min(state.asked, len(state.answers) - 1)]
            state.asked += 1
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + sum(withheld)))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LIKECASE_CACHE", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda _: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        state.address = f"http://127.0.0.1:{listening.server_port}"
        state.weights = Weights(source=f"{state.address}/model.pth")
        yield state
        listening.shutdown()


def test_a_download_is_retried_and_kept_in_the_chosen_cache(server, tmp_path):
    server.answers = [(503, b""), (200, b"wei", 4), (200, b"weights")]
    path = locate(server.weights)
    assert (path.parent, path.read_bytes(), locate(server.weights), server.asked) == (tmp_path, b"weights", path, 3)


@pytest.mark.parametrize(
    ("answer", "cause", "asked"),
    [
        *(((200, body), "a web page", 1) for body in (PAGE, b"", b"<div>No</div>", b'{"error": 1}', b"Access denied")),
        ((407, b""), "HTTPS_PROXY", 1),
        ((404, b""), "404", 1),
        ((502, b""), "502", 4),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(server, tmp_path, answer, cause, asked):
    server.answers = [answer]
    with pytest.raises(UserError, match=cause):
        locate(server.weights)
    assert (list(tmp_path.iterdir()), server.asked) == ([], asked)


def test_weights_that_start_like_a_page_are_kept(server):
    server.answers = [(200, body := b"<a\0\0\0\0\0\0{}")]
    assert locate(server.weights).read_bytes() == body


def test_a_cache_that_cannot_be_made_is_not_blamed_on_the_network(server, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LIKECASE_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(UserError, match="cannot take it"):
        locate(server.weights)


def test_a_page_in_the_cache_is_replaced(server):
    server.answers = [(200, b"weights")]
    locate(server.weights).write_bytes(PAGE)
    assert locate(server.weights).read_bytes() == b"weights"


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(200, "a web page"), (402, "allowance"), (403, "gated repositories"), (429, "Wait a few"), (503, "HTTP 503")],
)
def test_the_hubs_own_refusal_is_named(server, tmp_path, monkeypatch, status, remedy):
    server.answers = [(status, PAGE)]
    download = huggingface_hub.snapshot_download
    place = {"endpoint": server.address, "cache_dir": tmp_path, "token": False}
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *args, **more: download(*args, **more, **place))
    with pytest.raises(UserError, match=remedy):
        locate(Weights(source="lab/model"))


@pytest.mark.parametrize("number", [errno.EDQUOT, errno.ENOSPC])
def test_a_full_disk_is_not_blamed_on_the_network(server, monkeypatch, number):
    full = OSError(number, os.strerror(number))
    for error in full, RuntimeError(f"Data processing error: {full.strerror} (os error {number})"):
        monkeypatch.setattr(huggingface_hub, "snapshot_download", mock.Mock(side_effect=error))
        with pytest.raises(UserError, match=r"is full.*HF_HOME"):
            locate(Weights(source="lab/model"))
    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", mock.Mock(side_effect=full))
    with pytest.raises(UserError, match=f"{full.strerror}.*LIKECASE_CACHE"):
        locate(server.weights)
