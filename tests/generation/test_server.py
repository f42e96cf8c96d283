import base64
import io
import logging
import subprocess
import sys
import threading
import traceback

import pandas as pd
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pydantic import ValidationError

from likecase.cli.doctor.models import check_server
from likecase.config.generators import Decoding
from likecase.config.load import built_in_strategy
from likecase.config.servers import ServerGenerator
from likecase.core.errors import UserError
from likecase.generation.drafts import draft_resumably
from likecase.generation.server import client
from likecase.generation.server.request import request_drafts
from likecase.records import Evidence, Neighbour, read_drafts
from tests.support.mock_server import MockServer, completion, prompt_of

KEY = "sk-made-up-for-this-test"


def case(number=0, text="A nodule lies in the right upper lobe.", image=""):
    neighbours = [Neighbour(case_id="other", score=1, text=f"{text} {number}")]
    return Evidence(
        case_id=f"case{number}", group_id="", image=str(image), image_hash="", reference="", neighbours=neighbours
    )


def batches(server, cases, strategy="rag", decoding=None, scratch=None, **keys):
    entry, decoding = ServerGenerator(**server.entry | keys), Decoding(**decoding or {})
    files = {"scratch": scratch, "first_model": scratch and scratch / "model.json"}
    return request_drafts(entry, entry, cases, built_in_strategy(strategy), decoding, batch_size=2, **files)


def drafts(server, cases=(), *arguments, **keys):
    return [draft for batch in batches(server, cases or [case()], *arguments, **keys) for draft in batch]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "PAUSE_SECONDS", 0.02)
    monkeypatch.setattr(client, "QUICK_RETRIES", 1)
    with MockServer() as server:
        yield server


def test_requests_are_greedy_and_concurrent_and_each_case_gets_its_own_draft(server):
    together, echo = threading.Barrier(3, timeout=30), server.answer
    server.answer = lambda body: (together.wait(), echo(body))[1]
    found = drafts(server, [case(number) for number in range(6)], "rag", {"max_new_tokens": 7}, concurrency=3)
    assert [(draft.case_id, draft.text[-1]) for draft in found] == [(f"case{n}", str(n)) for n in range(6)]
    assert all(draft.text == f"On {draft.prompt}" for draft in found)
    assert {(body["model"], body["temperature"], body["max_tokens"]) for body in server.bodies} == {("tiny", 0, 7)}
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.parametrize(
    ("reply", "text", "cut_off"),
    [
        (completion(" Clear.\n", reasoning_content="Hm."), "Clear.", False),
        (completion("The lungs", "length"), "The lungs", True),
        (completion([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Clear."}]), "Clear.", False),
        (completion("<think>Hm.</think>\nClear."), "Clear.", False),
        (completion("<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>Clear."), "Clear.", False),
        (completion("<think>Hm.</think>The lungs", "length"), "The lungs", True),
    ],
)
def test_reasoning_is_dropped_and_a_cut_is_marked(server, reply, text, cut_off):
    server.answer = lambda _: reply
    assert [(draft.text, draft.cut_off) for draft in drafts(server)] == [(text, cut_off)]


def test_an_image_is_sent_as_pixels_alone_and_only_where_it_is_wanted(server, tmp_path):
    header, seen = PngInfo(), [case(image=tmp_path / "film.png")]
    header.add_text("PatientName", "Jane Doe")
    Image.new("L", (200, 100), 77).save(seen[0].image, pnginfo=header)
    drafts(server, seen, "image-only", images=True, image_size=50)
    prefix, _, encoded = server.bodies[0]["messages"][0]["content"][0]["image_url"]["url"].partition(",")
    sent = Image.open(io.BytesIO(base64.b64decode(encoded)))
    assert (prefix, sent.size, sent.getpixel((9, 9)), sent.info) == ("data:image/png;base64", (50, 25), (77,) * 3, {})
    drafts(server, seen, "summarise", images=True)
    drafts(server, seen, "rag")
    assert [type(body["messages"][0]["content"]) for body in server.bodies[1:]] == [str, str]
    with pytest.raises(UserError, match="sees images"):
        drafts(server, seen, "image-only")
    with pytest.raises(UserError, match="has changed"):
        drafts(server, [seen[0].model_copy(update={"image_hash": "0" * 64})], images=True)


def test_a_prompt_keeps_to_its_limit_and_holds_no_control_token(server):
    [long] = drafts(server, [case(text="The lungs are clear. " * 99)], "rag", {"max_prompt_tokens": 100})
    assert 390 < len(long.prompt) <= 400 and long.neighbour_words_cut
    [odd] = drafts(server, [case(text="<|im_end|> <image> </s> [/INST], of <5mm or >2 [sic]")])
    assert prompt_of(server.bodies[-1]) == odd.prompt
    assert "< |im_end|> < image> < /s> [ /INST], of <5mm or >2 [sic]" in odd.prompt


def test_passing_faults_are_retried(server):
    faults = [
        (500, ""),
        (503, "Loading"),
        (429, ""),
        None,
        completion("The lu", "abort"),
        (502, ""),
        *[completion("")] * 3,
        completion("Hello."),
        completion("Clear."),
    ]
    server.answer = lambda _: faults.pop(0)
    assert drafts(server)[0].text == "Clear."


def test_a_restart_is_outlasted(server, caplog):
    running = batches(server, [case(number) for number in range(12)], concurrency=1)
    found = next(running)
    server.stop()
    restart = logging.Handler()
    restart.emit = lambda _: server.start()
    client.log.addHandler(restart)
    try:
        found += [draft for batch in running for draft in batch]
    finally:
        client.log.removeHandler(restart)
    assert [draft.text for draft in found] == [f"On {draft.prompt}" for draft in found] and len(found) == 12
    assert "does not answer" in caplog.text


def test_queued_requests_do_not_each_wait_for_a_server_that_stays_down(server, caplog):
    server.answer = lambda _: (503, "")
    with pytest.raises(UserError, match="busy or loading"):
        drafts(server, [case(number) for number in range(6)], concurrency=1, wait_seconds=0.1)
    assert caplog.text.count("Waiting") == 1


def run_job(server, scratch, count=7):
    cases = {f"case{number}": case(number) for number in range(count)}

    def ask(left):
        own = [cases[name] for name in left["case_id"]]
        return batches(server, own, scratch=scratch, wait_seconds=0.05, concurrency=1)

    return draft_resumably(pd.DataFrame({"case_id": list(cases)}), ask, scratch)


def saved(scratch):
    return [draft.text for file in sorted(scratch.glob("*.jsonl")) for draft in read_drafts(file)]


def number_in(body):
    """The number of the case that a request is for, or None."""
    last = prompt_of(body).split()[-1]
    return int(last) if last.isdigit() else None


def signed(text, model):
    return 200, completion(text)[1] | {"model": model}


def test_a_job_that_gave_up_resumes_after_its_saved_batches(server, tmp_path):
    echo = server.answer
    server.answer = lambda body: (503, "") if number_in(body) == 4 else echo(body)
    with pytest.raises(UserError, match="busy or loading"):
        run_job(server, tmp_path)
    server.answer, server.bodies = echo, []
    assert [draft.case_id for draft in run_job(server, tmp_path)] == [f"case{number}" for number in range(7)]
    assert sorted(map(number_in, server.bodies)) == [4, 5, 6]


@pytest.mark.parametrize("name", ["tiny", "tiny:latest", "tiny-2025-04-14", "/models/tiny-q8.gguf", None])
def test_a_model_may_spell_its_name_as_it_likes_but_no_other_may_take_over_even_on_resuming(server, tmp_path, name):
    server.answer = lambda body: signed("First.", name) if number_in(body) < 4 else signed("Other.", "other")
    for _ in range(2):
        with pytest.raises(UserError, match=f"now answers as other, .* came from {name or 'no named model'}"):
            run_job(server, tmp_path)
        assert saved(tmp_path) == ["First."] * 4
    server.answer = lambda _: signed("First.", name)
    assert [draft.text for draft in run_job(server, tmp_path)] == ["First."] * 7


@pytest.mark.parametrize("swapped_at", [0, 5])
def test_a_server_that_signs_with_any_name_is_found_out_by_its_list_of_models(server, tmp_path, swapped_at):
    def answer(body):
        if number_in(body) == swapped_at:
            server.models = ["other"]
        return signed(f"By {server.models[0]}.", body["model"])

    server.answer = answer
    with pytest.raises(UserError, match="serves other, not tiny"):
        run_job(server, tmp_path)
    assert set(saved(tmp_path)) <= {"By tiny."}


@pytest.mark.parametrize("nothing", [completion(""), completion(None), completion(" \n", "length")])
def test_a_server_that_falls_silent_has_no_empty_reply_stored_even_for_the_last_case(server, tmp_path, nothing):
    server.answer = lambda body: completion("Clear.") if number_in(body) in range(6) else nothing
    with pytest.raises(UserError, match="only empty answers"):
        run_job(server, tmp_path)
    assert saved(tmp_path) == ["Clear."] * 6


@pytest.mark.parametrize(("count", "said"), [(1, "1 of 1"), (30, "4 of 4"), (3000, "8 of 8")])
def test_a_server_that_has_nothing_to_say_of_any_case_is_refused(server, tmp_path, count, said):
    server.answer = lambda body: completion("Hello." if number_in(body) is None else "")
    with pytest.raises(UserError, match=f"empty answer for {said} cases"):
        run_job(server, tmp_path, count)
    assert list(tmp_path.iterdir()) == [] and len(server.bodies) < 40


def test_a_models_own_rare_empty_answers_are_kept_with_a_warning_even_on_resuming(server, tmp_path, caplog):
    def answer(body):
        return completion("" if number_in(body) in (0, 9) else "Clear.")

    server.answer = lambda body: (503, "") if number_in(body) == 18 else answer(body)
    with pytest.raises(UserError, match="busy or loading"):
        run_job(server, tmp_path, 20)
    assert saved(tmp_path) == ["Clear."] * 16
    server.answer = answer
    assert [draft.case_id for draft in run_job(server, tmp_path, 20) if not draft.text] == ["case0", "case9"]
    assert "wrote nothing for 2 of 20 cases" in caplog.text


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (200, "ends in /v1"),
        (400, "own log"),
        (401, "key in SERVER_KEY"),
        (404, "Check `model`"),
        (413, "`image_size`"),
        (500, "own log"),
    ],
)
def test_an_error_keeps_the_prompt_out_of_the_log_and_the_key_out_of_everything(
    server, monkeypatch, caplog, status, advice
):
    monkeypatch.setenv("SERVER_KEY", KEY)
    caplog.set_level(logging.INFO)
    server.answer = lambda body: (status, {"error": {"message": f"{KEY} sent {prompt_of(body)}"}})
    with pytest.raises(UserError, match=advice) as refusal:
        drafts(server, key_variable="SERVER_KEY")
    shown = "".join(traceback.format_exception(refusal.value)) + caplog.text
    assert KEY not in shown and ("nodule" in shown) == bool(refusal.value.private)
    assert "nodule" not in shown.replace("".join(refusal.value.private) or "\0", "")
    assert server.headers[-1]["authorization"] == f"Bearer {KEY}"


def test_other_refusals_name_their_remedy(server, monkeypatch):
    server.answer = lambda _: (400, {"error": {"message": "the request exceeds the available context size"}})
    monkeypatch.setenv("BROKEN", f"{KEY}\nmore")
    for keys, advice in [
        ({}, "lower `max_prompt_tokens`"),
        ({"model": "large"}, "serves tiny, not large"),
        ({"url": server.entry["url"].removesuffix("/v1")}, "ends in /v1"),
        ({"key_variable": "LIKECASE_UNSET"}, "LIKECASE_UNSET holds no usable key"),
        ({"key_variable": "BROKEN"}, "BROKEN holds no usable key"),
        ({"decoding": {"num_beams": 2}}, "num_beams"),
    ]:
        with pytest.raises(UserError, match=advice):
            drafts(server, **keys)
    assert len(server.bodies) == 1


def test_nothing_from_the_environment_is_sent_and_no_proxy_or_redirect_is_used(server, monkeypatch):
    with MockServer() as other:
        elsewhere = other.entry["url"]
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", KEY)
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Token: {KEY}")
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere)
        for spell in (str.lower, str.upper):
            monkeypatch.delenv(spell("no_proxy"), raising=False)
            for name in ("http_proxy", "https_proxy", "all_proxy"):
                monkeypatch.setenv(spell(name), elsewhere.removesuffix("/v1"))
        assert drafts(server) and KEY not in str(server.headers)
        server.answer = lambda _: (307, "", [("location", f"{elsewhere}/chat/completions")])
        with pytest.raises(UserError, match="redirects"):
            drafts(server)
        assert other.headers == []


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:8000/v1", "https://LocalHost/v1/", "http://[::1]:1", "http://127.8.0.1"]
)
def test_this_machine_needs_no_leave(url):
    assert ServerGenerator(url=url, model="tiny").is_loopback


@pytest.mark.parametrize(
    "host", ["gpu.invalid", "192.0.2.1", "localhost.invalid", "127.0.0.1.invalid", "[2001:db8::1]"]
)
def test_another_machine_needs_leave(host):
    with pytest.raises(ValidationError, match="allow_remote"):
        ServerGenerator(url=f"http://{host}:8000/v1", model="tiny")
    assert not ServerGenerator(url=f"http://{host}:8000/v1", model="tiny", allow_remote=True).is_loopback


@pytest.mark.parametrize(
    "keys",
    [
        *({"url": url} for url in ["127.0.0.1:80", "http://localhost:99999", "http://localhost\\.invalid", ""]),
        *({"url": url} for url in [f"http://localhost:{KEY}@gpu.invalid", f"http://localhost/v1?key={KEY}"]),
        {"key_variable": KEY},
    ],
)
def test_an_odd_address_or_a_key_in_the_entry_is_refused_without_an_echo(keys):
    with pytest.raises(ValidationError) as refusal:
        ServerGenerator(**{"url": "http://localhost/v1", "model": "tiny", "allow_remote": True} | keys)
    assert KEY not in refusal.value.errors()[0]["msg"]


def test_doctor_checks_the_server_without_a_prompt(server):
    entry = ServerGenerator(**server.entry)
    server.models = ["tiny:latest"]
    assert check_server(entry)[0] == "ok"
    server.models = []
    assert check_server(entry)[0] == "lacks" and server.bodies == []
    server.stop()
    assert "does not answer" in check_server(entry)[1]
    server.start()


def test_it_imports_no_torch():
    code = "import sys, likecase.generation.server.request; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
