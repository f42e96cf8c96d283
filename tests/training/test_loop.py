import itertools
import math
import signal
import threading

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import get_cosine_schedule_with_warmup

from likecase.config.training import Training
from likecase.core.errors import UserError
from likecase.training import loop
from likecase.training.passes import Examples
from likecase.training.schedule import learning_rate, plan_epoch, split
from likecase.training.signals import Stopped
from likecase.training.step import Options, Stepper

SETTINGS = Training(epochs=3, batch_size=4, learning_rate=0.05, warmup_ratio=0.2, weight_decay=0.1)
X, Y = torch.randn(10, 4, generator=torch.Generator().manual_seed(0)).split([3, 1], dim=1)


class Killed(Exception):
    pass


def new_model(dropout=0.0):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))


def train(folder, settings=SETTINGS, dropout=0.0, micro_batch=3, identity="a", spoil=lambda calls, loss: loss, **more):
    """The final weights, and how many training passes it took."""
    model, calls = new_model(dropout), []

    def loss(part):
        calls.append(model.training)
        return spoil(sum(calls), (model(torch.stack(part.inputs)) - Y[part.indices]).square().sum())

    examples = Examples(loss, [1] * 10, [1] * 10, X.__getitem__, **more)
    folder.mkdir(exist_ok=True)
    options = {"scratch": folder / "scratch", "identity": identity, "options": Options(micro_batch, workers=2)}
    loop.fit(model, examples, examples, settings, folder, save=(folder / "saved").touch, **options)
    return torch.nn.utils.parameters_to_vector(model.parameters()), sum(calls)


def kill(calls, loss):
    if calls == 8:
        raise Killed
    return loss


@pytest.fixture
def killed(tmp_path):
    with pytest.raises(Killed):
        train(tmp_path / "killed", dropout=0.3, spoil=kill)
    assert not (tmp_path / "killed/saved").exists()
    return tmp_path / "killed"


@pytest.mark.parametrize("micro_batch", [1, 3, None])
def test_equals_a_plain_loop_over_whole_batches(tmp_path, micro_batch):
    model = new_model()
    groups = [{"params": [model[1].weight], "weight_decay": 0.1}, {"params": [model[1].bias], "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups)
    batches = [batch for epoch in range(3) for batch in plan_epoch([0] * 10, SETTINGS, epoch)]
    for step, batch in enumerate(batches, 1):
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(SETTINGS, step, 9)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(X[batch]), Y[batch]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
    weights, _ = train(tmp_path, micro_batch=micro_batch)
    torch.testing.assert_close(weights, torch.nn.utils.parameters_to_vector(model.parameters()))
    losses = pd.read_csv(tmp_path / "loss.csv").query("split == 'val'")
    assert losses["step"].tolist() == [0, 3, 6, 9]
    assert losses["loss"].iloc[-1] == pytest.approx(torch.nn.functional.mse_loss(model(X), Y).item(), rel=1e-5)
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, killed):
    (resumed, passes), (unbroken, all_passes) = train(killed, dropout=0.3), train(tmp_path / "whole", dropout=0.3)
    assert torch.equal(resumed, unbroken)
    assert passes < all_passes - 5
    assert (killed / "loss.csv").read_text() == (tmp_path / "whole/loss.csv").read_text()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("call", [1, 2, 3, 7, 8, 9])
def test_a_signal_in_any_pass_stops_the_training_with_every_step_saved(tmp_path, number, call):
    calls, handler = itertools.count(1), signal.getsignal(number)

    def send(_, loss):
        if next(calls) == call:
            signal.raise_signal(number)
        return loss

    with pytest.raises(Stopped):
        train(tmp_path, dropout=0.3, micro_batch=None, spoil=send)
    assert signal.getsignal(number) == handler
    resumed, passes = train(tmp_path, dropout=0.3, micro_batch=None)
    # Three passes of validation, three of training and three of validation. The step that was cut is taken again.
    assert passes == (9 if call < 4 else 6)
    assert torch.equal(resumed, train(tmp_path / "whole", dropout=0.3, micro_batch=None)[0])
    assert (tmp_path / "loss.csv").read_text() == (tmp_path / "whole/loss.csv").read_text()


def test_weights_that_an_error_left_half_updated_are_not_saved(tmp_path, monkeypatch):
    update, calls = Stepper.update, itertools.count(1)
    monkeypatch.setattr(Stepper, "update", lambda *arguments: (update(*arguments), 1 / (next(calls) - 3)))
    with pytest.raises(ZeroDivisionError):
        train(tmp_path)
    assert torch.equal(train(tmp_path)[0], train(tmp_path / "whole")[0])


def test_running_out_of_memory_in_a_backward_pass_shrinks_the_passes_and_changes_nothing(tmp_path):
    def full(gradient):
        raise torch.OutOfMemoryError

    def spoil(calls, loss):
        # The second pass of a step, so that the first has left its gradient.
        if calls == 2:
            loss.register_hook(full)
        return loss

    shrunk, passes = train(tmp_path / "shrunk", micro_batch=2, spoil=spoil)
    torch.testing.assert_close(shrunk, train(tmp_path / "whole")[0])
    assert passes == 2 + 30
    with pytest.raises(UserError, match="Lower the `batch_size`"):
        train(tmp_path / "contrastive", spoil=spoil, whole=True)


def test_a_small_gradient_survives_frozen_layers_in_float16():
    def gradient(dtype):
        model = torch.nn.Sequential(new_model(), torch.nn.Linear(1, 1, dtype=dtype).requires_grad_(False))
        model[1].weight.fill_(2**-16)
        examples = Examples(lambda part: model[1](model[0](X[part.indices]).to(dtype)).float().sum(), [1], [1])
        stepper = Stepper(model, SETTINGS, Options(), threading.Event())
        stepper.loss(examples, {0: None}, 1600, 1)
        return stepper.gather_gradient()

    assert gradient(torch.float16) == pytest.approx(gradient(torch.float32), rel=0.01)


@pytest.mark.parametrize("change", [{"identity": "b"}, {"settings": SETTINGS.model_copy(update={"seed": 1})}])
def test_a_checkpoint_of_other_settings_is_never_resumed(tmp_path, killed, change):
    assert torch.equal(train(killed, **change)[0], train(tmp_path / "whole", **change)[0])


def test_a_damaged_checkpoint_starts_afresh(tmp_path, killed, caplog):
    path = killed / "scratch/resume.pt"
    path.write_bytes(path.read_bytes()[:200])
    assert torch.equal(train(killed)[0], train(tmp_path / "whole")[0])
    assert "damaged" in caplog.text


@pytest.mark.parametrize("spoil", [lambda loss: loss * math.nan, lambda loss: (loss - loss.detach()).sqrt()])
def test_a_loss_or_gradient_that_is_not_finite_stops_the_job(tmp_path, spoil):
    with pytest.raises(UserError, match="not finite at step 1"):
        train(tmp_path, spoil=lambda calls, loss: spoil(loss) if calls else loss)
    assert not (tmp_path / "saved").exists()


def test_the_schedule_is_transformers_cosine_with_the_warm_up_one_step_early():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1)
    (factor,) = get_cosine_schedule_with_warmup(optimiser, 20, 100).lr_lambdas
    expected = [0.05 * factor(step) for step in [*range(1, 21), *range(20, 100)]]
    assert [learning_rate(SETTINGS, step, 100) for step in range(1, 101)] == pytest.approx(expected)


@given(st.lists(st.integers(0, 50), max_size=200), st.integers(1, 9), st.integers(0, 3))
def test_an_epoch_holds_every_example_once(lengths, size, epoch):
    batches = plan_epoch(lengths, Training(batch_size=size), epoch)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert len(batches) == math.ceil(len(lengths) / size)


def test_a_batch_holds_prompts_of_like_length():
    lengths = torch.randint(100, 500, (2000,), generator=torch.Generator().manual_seed(0)).tolist()

    def waste(batches):
        return sum(len(batch) * max(lengths[index] for index in batch) for batch in batches) / sum(lengths) - 1

    assert waste(plan_epoch(lengths, Training(), 0)) < 0.05 < 0.5 < waste(split(list(range(2000)), 16))
