import pytest

from byheart.errors import BadInput
from byheart.experience.history import as_prompted
from byheart.experience.messages import UNTAUGHT, Call
from byheart.models.base import Prompt
from byheart.weights.training import train
from tests.models.samples import said
from tests.models.tiny import FAMILIES, alike, conversation, plain, tiny_model, torch

LEFT, RIGHT = Call("go", {"way": "left"}), Call("go", {"way": "right"})
TALKS = [conversation(f"Task {n}", LEFT, "A wall.", RIGHT, "Done.") for n in range(3)]
WEIGHTS = "adapter_model.safetensors"


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"))


def stop_at(step):
    def on_step(done, total):
        if done == step:
            raise KeyboardInterrupt

    return on_step


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "gemma2"])
@pytest.mark.parametrize(("activations", "block"), [(2**25, 96), (0, 96), (2**25, 512)])
def test_a_tree_has_the_loss_and_gradient_of_its_samples_in_peft(
    tmp_path, monkeypatch, activations, block, family
):
    from peft import PeftModel

    from byheart.models.local.network import load
    from byheart.models.local.tree import Tree
    from byheart.weights.lora import Lora

    monkeypatch.setattr("byheart.weights.lora._MOST_ACTIVATIONS", activations)
    monkeypatch.setattr("byheart.models.local.stack.block_for", lambda like: block)
    name = tiny_model(tmp_path / "model", family, **FAMILIES[family])
    network, chat = load(name)
    talks = [*TALKS, TALKS[0], *as_prompted(TALKS[1], 1)]
    samples = [sample for talk in talks for sample in chat.samples(talk)]
    tree, lora = Tree(samples), Lora(network, seed=0)
    assert 200 < len(tree.tokens) < 0.8 * sum(len(sample.tokens) for sample in samples)
    lora.vector.data.normal_(std=0.05)
    loss = lora.loss(tree)
    loss.backward()
    lora.save(tmp_path, name)

    peft, expected = PeftModel.from_pretrained(plain(name), tmp_path, is_trainable=True), 0
    for sample in samples:
        tokens = torch.tensor([sample.tokens])
        labels = torch.full_like(tokens, -100)
        labels[0, sample.targets] = tokens[0, sample.targets]
        expected += peft(input_ids=tokens, labels=labels).loss * len(sample.targets)
    expected.backward()
    gradients = [p.grad.flatten() for p in peft.parameters() if p.requires_grad]
    assert alike(loss, expected)
    assert alike(lora.vector.grad, torch.cat(gradients))


def test_training_goes_on_from_an_earlier_adapter(name, tmp_path):
    first = train(name, TALKS, tmp_path / "first", epochs=8)
    fresh = train(name, TALKS, tmp_path / "fresh", epochs=1)
    assert train(name, TALKS, tmp_path / "next", epochs=1, start=tmp_path / "first") < first < fresh


def test_a_wrong_turn_is_not_taught(name, tmp_path):
    talk = conversation("Task", LEFT, "A wall.")
    talk[1] |= UNTAUGHT
    for history in (None, 1):
        with pytest.raises(BadInput, match="nothing to train on"):
            train(name, [talk], tmp_path, history=history)


def test_a_stopped_run_goes_on_to_the_very_same_weights(name, tmp_path):
    whole, stopped, steps = tmp_path / "whole", tmp_path / "stopped", []
    loss = train(name, TALKS, whole)
    with pytest.raises(KeyboardInterrupt):
        train(name, TALKS, stopped, on_step=stop_at(4))
    assert not (stopped / WEIGHTS).exists()
    assert train(name, TALKS, stopped, on_step=lambda done, total: steps.append(done)) == loss
    assert steps == [4, 5, 6]
    assert (stopped / WEIGHTS).read_bytes() == (whole / WEIGHTS).read_bytes()
    assert sorted(file.name for file in stopped.iterdir()) == [
        "adapter_config.json",
        WEIGHTS,
        "training.json",
    ]


@pytest.mark.parametrize("fault", ["other data", "damaged"])
def test_a_checkpoint_of_no_use_is_passed_over(name, tmp_path, fault):
    with pytest.raises(KeyboardInterrupt):
        train(name, TALKS[:2] if fault == "other data" else TALKS, tmp_path, on_step=stop_at(2))
    if fault == "damaged":
        checkpoint = tmp_path / "checkpoint.pt"
        checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    steps = []
    train(name, TALKS, tmp_path, on_step=lambda done, total: steps.append(done))
    assert steps == list(range(7))


def test_nothing_to_train_on_is_refused(name, tmp_path):
    with pytest.raises(BadInput, match="nothing to train on"):
        train(name, [said("Hello")], tmp_path)
    with pytest.raises(BadInput, match="at least 1 epoch"):
        train(name, TALKS, tmp_path, epochs=0)


def test_the_small_model_learns_a_call_and_makes_it_for_a_new_request(small_model, tmp_path):
    def asking(thing):
        return [{"role": "system", "content": "Act."}, *said(f"Bring me the {thing}.")]

    def answer(adapter):
        return small_model.complete(Prompt(asking("lamp"), adapter=adapter, max_tokens=10)).text

    talks = [
        [*asking(thing), {"role": "assistant", "content": f"fetch(item='{thing}')"}]
        for thing in ("cup", "book", "key", "hat", "pen", "rope")
    ]
    train(small_model.name, talks, tmp_path)
    assert answer(tmp_path) == "fetch(item='lamp')" != answer(None)
