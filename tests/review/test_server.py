import shutil
from io import BytesIO

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from likecase import NOTICE
from likecase.core.errors import UserError
from likecase.review.server import ASSETS, build_app, listen
from likecase.review.study import Study
from tests.support.studies import DIAGNOSIS, new_study, publish


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path)


@pytest.fixture
def client(study):
    return TestClient(build_app(study, "token"), base_url="http://127.0.0.1/token/")


def sheet(client, reader="reader-1"):
    return client.post("sheet", json={"reader": reader}).json()["cases"]


def test_every_route_needs_the_token(client, study):
    key = sheet(client)[0]["key"]
    for start in ("", "/wrong", "/toke", "/tokens", "/é"):
        for route in client.app.routes:
            address = f"http://127.0.0.1{start}" + route.path.format(_="", key=key)[1:]
            assert client.request(*route.methods, address, json={"a_fidelity": 1}).status_code == 403
    assert study.unblind() == []


def test_nothing_sent_names_a_system_a_case_or_the_diagnosis(client):
    images = [client.get(f"images/{item['key']}") for item in sheet(client)]
    page = [client.get(name) for name in ("", *ASSETS, f"answers/{sheet(client)[0]['key']}")]
    responses = [*images, *page, client.post("sheet", json={"reader": "reader-1"})]
    assert {response.status_code for response in responses} == {200}
    sent = b"".join(response.content + repr(response.headers).encode() for response in responses)
    for secret in ("smolvlm", "cemrag", "copy@", "trial", "accession", "patient", DIAGNOSIS):
        assert secret.encode() not in sent
    assert all(Image.open(BytesIO(image.content)).info == {} for image in images)
    assert NOTICE in page[0].text


def test_each_reader_gets_a_balanced_order_of_their_own_and_keeps_it(client):
    sheets = [sheet(client, f"reader-{number}") for number in range(12)]
    sides = [tuple(item["a"].startswith("Clear") for item in items) for items in sheets]
    assert {sum(first) for first in sides} == {3}
    assert len(set(sides)) > 2
    assert len({tuple(item["a"][-2] for item in items) for items in sheets}) > 2
    assert sheet(client, " Reader-1 ") == sheets[1]


@pytest.mark.parametrize("name", ["अनीता शर्मा", "สมศักดิ์", "o'brien", "علی\u200cمحمد", "ジョン・スミス", "dr. é_1-b"])
def test_a_name_in_any_script_is_a_reader(client, name):
    assert client.post("sheet", json={"reader": name}).json()["reader"] == name
    assert sheet(client, name.upper().replace("'", "\u2019")) == sheet(client, name)


def test_an_answer_changes_nothing_else(client):
    address = f"answers/{sheet(client)[0]['key']}"
    correction = {"a_fidelity": 4, "seen": {"a_fidelity": 2}}
    for answers in ({"a_fidelity": 2, "comment": "'; --"}, {"preference": "tie"}, correction, correction):
        assert client.patch(address, json=answers).status_code == 204
    given = {name: value for name, value in sheet(client)[0]["answers"].items() if value}
    assert given == {"a_fidelity": 4, "preference": "tie", "comment": "'; --"}
    assert not any(any(item["answers"].values()) for item in sheet(client, "reader-2") + sheet(client)[1:])


@pytest.mark.parametrize(("question", "first", "stale"), [("comment", "Wrong side.", "x"), ("a_fidelity", 2, 5)])
def test_an_answer_is_replaced_only_by_a_tab_that_has_seen_it(client, question, first, stale):
    address = f"answers/{sheet(client)[0]['key']}"
    client.patch(address, json={question: first})
    refusal = client.patch(address, json={question: stale, "preference": "a"})
    saved = sheet(client)[0]["answers"]
    assert (refusal.status_code, refusal.json()) == (409, saved)
    assert (saved[question], saved["preference"]) == (first, None)


def test_only_a_local_page_with_the_token_may_save_from_another_port(client):
    def allowed(origin, token):
        asked = {"Origin": origin, "Access-Control-Request-Method": "PATCH"}
        return client.options(f"http://127.0.0.1/{token}/answers/key", headers=asked).is_success

    assert allowed("http://127.0.0.1:8001", "token")
    assert not allowed("http://127.0.0.1:8001", "wrong")
    assert not allowed("http://127.0.0.1.example:8001", "token")


def test_bad_requests_are_refused_and_store_nothing(client, study):
    address = f"answers/{sheet(client)[0]['key']}"
    long = "x" * 5001
    for bad in ({"a_fidelity": 6}, {"a_fidelity": True}, {"preference": "c"}, {"a_system": "x"}, {"comment": long}, []):
        assert client.patch(address, json=bad).status_code == 422
    half_an_emoji = {"content": rb'{"comment": "\ud83d"}', "headers": {"Content-Type": "application/json"}}
    assert client.patch(address, **half_an_emoji).status_code == 422
    for reader in (" ", "=1", "a\x00b", "a\u202eb", long):
        assert "reader-1" in client.post("sheet", json={"reader": reader}).text
    assert client.patch("answers/unknown", json={"a_fidelity": 1}).status_code == 404
    assert client.get("images/unknown").status_code == client.get("answers/unknown").status_code == 404
    assert study.unblind() == []


def test_a_study_outlives_its_drafts_and_images(client, study, tmp_path):
    before = sheet(client)
    publish(tmp_path, texts=("Rewritten.", "Rewritten."))
    assert Study(study.path).sheet("reader-1") == before
    shutil.rmtree(tmp_path / "results")
    original = tmp_path / f"{DIAGNOSIS}-{before[0]['a'][-2]}.png"
    pixels = Image.open(original).tobytes()
    original.unlink()
    assert Image.open(BytesIO(client.get(f"images/{before[0]['key']}").content)).tobytes() == pixels


def test_a_failed_save_is_not_acknowledged_and_names_no_file(client, study):
    key = sheet(client)[0]["key"]
    study.path.unlink()
    response = client.patch(f"answers/{key}", json={"a_fidelity": 1})
    assert response.status_code == 503
    assert study.path.name not in response.text


def test_it_listens_on_loopback_and_explains_a_busy_port():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(UserError, match="in use"):
            listen(port)
