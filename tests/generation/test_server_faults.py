"""The habits of real servers, each played by a stand-in. Where a job stops, the remedy in its message is tried too."""

import base64
import io
import random
import re
import ssl
import subprocess
import threading
import time

import pytest
from PIL import Image

from likecase.cli.doctor.models import check_server
from likecase.config.servers import ServerGenerator
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from tests.generation.test_server import case, drafts, number_in, server  # noqa: F401
from tests.support.mock_server import MockServer, completion, images_of, prompt_of

# ruff: noqa: F811
CLEAR = completion("Clear.")
FULL = 500, {"error": {"message": "Context size has been exceeded."}}


def cases(count):
    return [case(number) for number in range(count)]


def texts(*arguments, **keys):
    return {draft.text for draft in drafts(*arguments, **keys)}


def counted(reply, **usage):
    return 200, reply[1] | {"usage": usage}


def test_the_recipe_of_an_entry_is_that_of_its_stored_drafts():
    extra_body = {"chat_template_kwargs": {"enable_thinking": False}, "repetition_penalty": 1.0}
    entry = ServerGenerator(url="https://localhost/v1", model="tiny", ca_file="/ca.pem")
    assert entry.served == {"model": "tiny", "images": False, "image_size": 896, "extra_body": extra_body}


def test_ollama_does_not_think_by_default_and_its_penalty_is_named_once(server, caplog):
    def ollama(body):
        reply = CLEAR if body.get("reasoning_effort") == "none" else completion("", "length", reasoning="Hm, the")
        return 200, reply[1] | {"system_fingerprint": "fp_ollama"}

    server.answer = ollama
    assert texts(server, cases(3)) == {"Clear."} and len(server.bodies) == 3
    assert caplog.text.count("repeat_penalty 1") == 1 and server.bodies[0]["repeat_penalty"] == 1
    with pytest.raises(UserError, match="enable_thinking: false"):
        drafts(server, extra_body={})
    assert texts(server, extra_body={"chat_template_kwargs": {"enable_thinking": False}}) == {"Clear."}


@pytest.mark.parametrize(
    ("unfinished", "finished"),
    [
        (completion("", "length", reasoning="Hm, the"), completion("Clear.", reasoning="Hm.")),
        (completion(None, "length", reasoning_content="Hm, the"), completion("Clear.", reasoning_content="Hm.")),
        (completion("<think>Hm, the", "length"), completion("<think>Hm.</think>Clear.")),
        (completion("Hm, the", "length"), completion("Hm.</think>Clear.")),
        (counted(completion("", "length"), completion_tokens_details={"reasoning_tokens": 256}), CLEAR),
    ],
)
def test_a_model_that_always_thinks_is_found_on_the_first_replies_and_works_with_more_tokens(
    server, unfinished, finished
):
    server.answer = lambda body: finished if body["max_tokens"] > 1000 or number_in(body) is None else unfinished
    with pytest.raises(UserError, match=r"8 of 8 .* Raise `decoding.max_new_tokens`"):
        drafts(server, cases(200), concurrency=1)
    assert len(server.bodies) < 15
    assert texts(server, cases(2), "rag", {"max_new_tokens": 2000}) == {"Clear."}


def tokens_in(body):
    return 9 + 64 * len(images_of(body)) + len(re.findall(r"[a-z]{1,5}|\S", prompt_of(body).lower()))


def cutting(context, to):
    def answer(body):
        whole = tokens_in(body) <= context
        return counted(completion("Whole." if whole else "Cut."), prompt_tokens=tokens_in(body) if whole else to)

    return answer


@pytest.mark.parametrize("seed", range(12))
def test_a_job_stops_if_a_prompt_is_cut_and_not_if_all_have_room(server, seed):
    chance, decoding = random.Random(seed), {"max_new_tokens": 20}
    words = ["no", "effusion", "cardiomediastinal", "3.5", "2019-04-12", "the"]
    split = [case(n, " ".join(chance.choices(chance.sample(words, 3), k=chance.randint(5, 150)))) for n in range(10)]
    drafts(server, split)
    longest = max(map(tokens_in, server.bodies))
    context = longest - chance.choice([1, 10, longest // 3])
    server.answer = cutting(context, to=context if seed % 2 else context // 2 + 2)
    with pytest.raises(UserError, match=r"cuts prompts .* OLLAMA_CONTEXT_LENGTH"):
        drafts(server, split, "rag", decoding)
    server.answer = cutting(longest + 20, to=longest + 20)
    assert texts(server, split, "rag", decoding) == {"Whole."}


def test_a_long_prompt_at_the_end_of_a_split_is_found_first_and_fits_under_a_lower_limit(server):
    server.answer, split = cutting(600, to=302), [*cases(40), case(40, "The lungs are clear. " * 200)]
    with pytest.raises(UserError, match="lower `max_prompt_tokens`"):
        drafts(server, split, concurrency=1)
    assert len(server.bodies) < 10
    server.bodies.clear()
    assert texts(server, split, "rag", {"max_prompt_tokens": 250}) == {"Whole."}
    assert len(server.bodies) <= len(split) + 3


def test_a_server_that_refuses_the_padding_or_leaves_its_cache_uncounted_is_not_accused(server):
    too_long = 400, {"error": {"message": "the request exceeds the available context size"}}
    server.answer = lambda body: too_long if tokens_in(body) > 200 else counted(CLEAR, prompt_tokens=tokens_in(body))
    assert texts(server, cases(3)) == {"Clear."}
    seen = set()

    def caching(body):
        cached = (start := prompt_of(body)[:30]) in seen
        seen.add(start)
        return counted(CLEAR, prompt_tokens=3 if cached else tokens_in(body))

    server.answer = caching
    assert texts(server, cases(3)) == {"Clear."}


@pytest.mark.parametrize("room", [1, 3])
def test_fewer_requests_are_sent_at_a_time_once_a_shared_context_fills(server, room):
    lock, running = threading.Lock(), {}

    def llama_cpp(body):
        with lock:
            running[id(body)] = completion(f"On {prompt_of(body)}")
            if len(running) > room:
                running.update(dict.fromkeys(running, FULL))
        time.sleep(0.02)
        with lock:
            return running.pop(id(body))

    server.answer = llama_cpp
    found = drafts(server, cases(10))
    assert [draft.text for draft in found] == [f"On {draft.prompt}" for draft in found] and len(found) == 10


def test_a_context_that_other_jobs_fill_is_waited_for_unless_nothing_ever_fitted(server):
    replies = [CLEAR, *[FULL] * 5, CLEAR]
    server.answer = lambda _: replies.pop(0)
    assert texts(server, cases(2), concurrency=1) == {"Clear."}
    server.answer = lambda _: FULL
    with pytest.raises(UserError, match="--parallel 1"):
        drafts(server, cases(3))


def refusing(*names, status=400):
    return lambda body: (status, "No.") if body.keys() & set(names) else CLEAR


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["chat_template_kwargs"], 400),
        (["reasoning_effort"], 500),
        (["repetition_penalty", "repeat_penalty"], 422),
        (["max_tokens", "chat_template_kwargs", "presence_penalty"], 400),
    ],
)
def test_a_refused_default_is_left_out_and_no_other_field(server, names, status):
    drafts(server)
    expected = {name: value for name, value in server.bodies[0].items() if name not in names}
    server.answer = refusing(*names, status=status)
    assert texts(server, cases(4)) == {"Clear."}
    last = [body for body in server.bodies if number_in(body) == 0][-1]
    assert last == expected | ({"max_completion_tokens": 256} if "max_tokens" in names else {})


@pytest.mark.parametrize("name", ["temperature", "top_k", "repetition_penalty"])
def test_a_refused_field_that_would_change_the_drafts_is_named_and_null_leaves_it_out(server, name):
    server.answer, own = refusing(name), {"top_k": 1, "repetition_penalty": 1.2}
    with pytest.raises(UserError, match=f"`{name}: null`"):
        drafts(server, cases(3), extra_body=own)
    assert texts(server, extra_body=own | {name: None}) == {"Clear."}


def test_the_users_fields_are_sent_as_written(server):
    server.answer = refusing("max_tokens")
    drafts(server, extra_body={"max_tokens": None, "max_completion_tokens": 99})
    assert [body | {"messages": None} for body in server.bodies] == [
        {"model": "tiny", "temperature": 0, "max_completion_tokens": 99, "messages": None}
    ]


def test_a_sites_own_authority_is_named_at_once_and_can_be_trusted(server, tmp_path):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for words in [
        "-subj /CN=Hospital -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem",
        "-subj /CN=server -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key -keyout key -out own.pem",
    ]:
        subprocess.run(f"{new} {words}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls, ca_file = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), str(tmp_path / "ca.pem")
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key")
    with MockServer(tls) as private:
        for keys, advice in [
            ({}, "cannot be trusted .* `ca_file`"),
            ({"ca_file": str(tmp_path / "key")}, "No certificate can be read"),
            ({"ca_file": str(tmp_path / "absent")}, "No certificate can be read"),
            ({"ca_file": ca_file, "url": private.entry["url"].replace("127.0.0.1", "localhost")}, "host's name"),
            ({"url": server.entry["url"].replace("http", "https")}, "does not speak TLS"),
        ]:
            with pytest.raises(UserError, match=advice):
                drafts(private, wait_seconds=2, **keys)
        assert private.bodies == [] and "`ca_file`" in check_server(ServerGenerator(**private.entry))[1]
        private.answer = lambda _: CLEAR
        assert texts(private, ca_file=ca_file) == {"Clear."}


@pytest.fixture
def study(tmp_path):
    """Its key image is of grey 10, and its others of 20 and 30."""
    files = [tmp_path / f"{grey}.png" for grey in (10, 20, 30)]
    for file in files:
        Image.new("L", (8, 8), int(file.stem)).save(file)
    others = {"other_images": list(map(str, files[1:])), "other_hashes": list(map(hash_file, files[1:]))}
    return case(image=files[0]).model_copy(update=others)


def greys(body):
    files = (io.BytesIO(base64.b64decode(url.partition(",")[2])) for url in images_of(body))
    return [Image.open(file).getpixel((0, 0))[0] for file in files]


def test_a_study_is_sent_whole_with_its_key_image_first_and_each_image_checked(server, study):
    drafts(server, [study], images=True)
    drafts(server, [study], images=True, max_images=2)
    assert list(map(greys, server.bodies)) == [[10, 20, 30], [10, 20]]
    Image.new("L", (8, 8), 99).save(study.other_images[1])
    with pytest.raises(UserError, match="has changed"):
        drafts(server, [study], images=True)


@pytest.mark.parametrize(
    ("most", "advice", "remedy"), [(1, "`max_images: 1`", {"max_images": 1}), (0, "`images: false`", {"images": False})]
)
def test_a_server_that_refuses_several_images_or_any_is_found_first(server, study, most, advice, remedy):
    server.answer = lambda body: (400, "No.") if len(images_of(body)) > most else CLEAR
    split = [*(case(number, image=study.image) for number in range(1, 30)), study]
    with pytest.raises(UserError, match=advice):
        drafts(server, split, images=True, concurrency=1)
    assert len(server.bodies) < 15
    assert texts(server, split[-2:], **{"images": True} | remedy) == {"Clear."}
