"""Fine-tuned generators, exported, against the workflow's tokens: in plain transformers, and through a bundle."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import pytest
from PIL import Image

from likecase import Drafter
from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.generation.chat import Chat
from likecase.models.weights import locate
from likecase.records import read_drafts
from tests.support.generator_zoo import BUILDERS
from tests.support.project import call_here, clinic_rows, run_here
from tests.support.tiny_encoders import picture, tiny_paired
from tests.support.trees import write_table

# As docs/export.md has it.
PLAIN = """
import json, sys
sys.modules["likecase"] = sys.modules["peft"] = None
from transformers import AutoModelForImageTextToText, AutoProcessor

found = {}
for bundle, cases in json.load(sys.stdin).items():
    model, processor = AutoModelForImageTextToText.from_pretrained(bundle), AutoProcessor.from_pretrained(bundle)
    for image, prompt in cases:
        content = [{"type": "image", "path": image}, {"type": "text", "text": prompt}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt",
        )
        tokens = model.generate(**inputs)[0, inputs["input_ids"].shape[1] :].tolist()
        kept = [token for token in tokens if token not in model.generation_config.eos_token_id]
        found.setdefault(bundle, []).append(" ".join(map(str, kept)))
print(json.dumps(found))
"""
PROMPT = "History: {indication}. Before: {prior_report}.\nFindings: {findings}."
SYSTEMS = [f"{name}/sft/told" for name in ("llava-med", "padded", "llava", "smolvlm", "gemma3")]
ZERO_SHOT = ["internvl/zero-shot/told", "llama/zero-shot/told"]


@contextmanager
def drafts_as_tokens():
    """A random model writes bytes that decode alike, so a draft's text becomes its tokens' numbers."""
    with mock.patch.object(Chat, "decode", lambda chat, ids: " ".join(map(str, ids))):
        yield


def stored(folder, experiment, system):
    return read_drafts(folder / f"results/generations/{experiment}/exclude-patient/{system}.jsonl")


def in_plain_transformers(drafts_by_bundle):
    given = {str(bundle): [(d.image, d.prompt) for d in drafts] for bundle, drafts in drafts_by_bundle.items()}
    done = subprocess.run([sys.executable, "-I", "-c", PLAIN], input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(json.loads(done.stdout).values())


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The workflow's drafts of each system, and its bundle. The models and the results are gone by then."""
    folder = tmp_path_factory.mktemp("exported")
    rows = [row | {"why": "cough", "date": "2020-01-01"} for row in clinic_rows()[::2]]
    (folder / "clinic/images").mkdir(parents=True)
    for seed, row in enumerate(rows):
        picture(4, 4, seed).resize((48, 32)).save(folder / "clinic" / row["image"])
    write_table(folder / "clinic", rows)
    names = [system.partition("/")[0] for system in (*SYSTEMS, *ZERO_SHOT)]
    generators = {name: BUILDERS[name](folder / "models" / name) for name in names if name in BUILDERS}
    generators["padded"] = generators["llava-med"] | {"fit": "pad"}
    shared = {"dataset": "clinic", "encoder": "adapted", "strategies": ["told"], "baselines": [], "grounding": None}
    shared |= {"metrics": ["bleu"], "resamples": 200, "limit": {"train": 4, "val": 1, "test": 3}}
    tuning = {"epochs": 1, "batch_size": 2, "lora_rank": 2, "learning_rate": 0.01}
    adapted = {"kind": "adapted", "base": "tiny", "epochs": 1, "batch_size": 8, "learning_rate": 0.01}
    config = {
        "datasets": {"clinic": {"format": "table", "path": "clinic/cases.csv", "fields": {"indication": "why"}}},
        "encoders": {"tiny": tiny_paired(folder / "models/encoder"), "adapted": adapted},
        "generators": generators,
        "strategies": {"told": {"prompt": PROMPT}},
        "experiments": {
            "sft": shared
            | {"generators": names[:5], "regimes": ["sft"], "finetuning": tuning, "decoding": {"max_new_tokens": 6}},
            "zero-shot": shared | {"generators": names[5:], "decoding": {"max_new_tokens": 4, "num_beams": 2}},
        },
    }
    with drafts_as_tokens():
        run_here(folder, config, ["generations", "metrics"])
    found = {}
    for name, system in zip(names, (*SYSTEMS, *ZERO_SHOT), strict=True):
        call_here(folder, "export", experiment := system.split("/")[1], "--system", system, "--out", name)
        found[system] = folder / name, stored(folder, experiment, system)
    for private in ("results", "models"):
        shutil.rmtree(folder / private)
    return found


def test_plain_transformers_drafts_the_workflows_tokens(exported):
    seeing = dict(exported[system] for system in (*SYSTEMS, ZERO_SHOT[0]))
    expected = [[draft.text for draft in drafts] for drafts in seeing.values()]
    assert in_plain_transformers(seeing) == expected
    assert all(len(set(texts)) > 1 for texts in expected[:5])


@pytest.mark.parametrize("system", [*SYSTEMS, *ZERO_SHOT])
def test_a_bundle_drafts_the_workflows_tokens_from_its_own_findings_and_the_given_fields(exported, system):
    bundle, theirs = exported[system]
    with drafts_as_tokens():
        ours = Drafter(bundle=bundle)([draft.image for draft in theirs], fields={"indication": "cough"})
    assert [(d.system, d.prompt, d.text) for d in ours] == [(system, d.prompt, d.text) for d in theirs]


def test_a_prior_report_is_given_as_a_field_and_another_field_is_refused(exported):
    bundle, (draft, *_) = exported[ZERO_SHOT[1]]
    words = ["draft", draft.image, "--bundle", ".", "--json", "--field"]
    assert "Before: Clear." in json.loads(call_here(bundle, *words, "prior_report=Clear").stdout)[0]["prompt"]
    assert "Known: indication, prior_report" in call_here(bundle, *words, "age=3", check=False).said


def test_no_bundle_holds_a_path_and_the_card_counts_what_was_really_trained_on(exported):
    for bundle, _ in exported.values():
        files = [file for file in bundle.rglob("*") if file.is_file()]
        assert [file.name for file in files if bundle.parent.name.encode() in file.read_bytes()] == []
    card = (exported[SYSTEMS[0]][0] / "README.md").read_text()
    assert "| The generator's fine-tuning | clinic | train | 4 | 4 |" in card
    assert "| The probes of findings | clinic | train | 20 | 20 |" in card
    assert "| `llava-med` | Research use only |" in card and "memorise" in card


@pytest.mark.slow
def test_a_real_smolvlm_that_was_fine_tuned_drafts_the_same_in_plain_transformers(tmp_path):
    try:
        locate(Weights(source="HuggingFaceTB/SmolVLM-256M-Instruct"))
    except UserError as error:
        pytest.skip(str(error))
    experiment = {"dataset": "chest", "generators": ["smolvlm"], "regimes": ["sft"], "strategies": ["image-only"]}
    experiment |= {"baselines": [], "grounding": None, "metrics": ["bleu"], "resamples": 200}
    experiment |= {"limit": {"train": 3, "val": 1, "test": 2}, "decoding": {"max_new_tokens": 16}}
    experiment |= {"finetuning": {"epochs": 1, "batch_size": 1, "lora_rank": 4, "learning_rate": 1e-3}}
    config = {"datasets": {"chest": {"format": "mimic", "phantoms": 20}}, "experiments": {"mine": experiment}}
    with drafts_as_tokens():
        run_here(tmp_path, config, ["generations", "metrics"])
    call_here(tmp_path, "export", "mine", "--out", "bundle")
    drafts = stored(tmp_path, "mine", "smolvlm/sft/image-only")
    assert max(Image.open(drafts[0].image).size) < 2048, "likecase would shrink a larger image as it reads it"
    assert in_plain_transformers({tmp_path / "bundle": drafts}) == [[draft.text for draft in drafts]]
