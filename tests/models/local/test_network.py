from functools import partial

import pytest

from byheart.experience.messages import Call
from tests.models.tiny import FAMILIES, conversation, plain, tiny_model, torch, transformers

TALK = conversation("Task", Call("go", {"way": "left"}), "A wall. " * 12, Call("stop"), "Done.")


def answered_then_trained(name, lean, monkeypatch):
    """In that order, since what answering leaves behind must not be of inference mode."""
    from byheart.models.local.network import load
    from byheart.models.local.tree import Tree
    from byheart.weights.lora import Lora

    with torch.inference_mode():
        network, chat = load(name)
        tokens, cache = chat.prompt(TALK[:1]), network.cache()
        for part in (tokens[:-3], tokens[-3:-1], tokens[-1:]):
            logits = network.extended(network.changed({}), [(cache, part, 1)])
    monkeypatch.setattr("byheart.weights.lora._MOST_ACTIVATIONS", 0 if lean else 2**28)
    lora = Lora(network, seed=0)
    lora.loss(Tree(chat.samples(TALK))).backward()
    return tokens, logits, lora.vector.grad


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "gemma2"])
def test_bf16_gives_the_logits_and_gradient_of_fp32(tmp_path, monkeypatch, family):
    def linear(weight, bias):
        return partial(torch.nn.functional.linear, weight=weight, bias=bias)

    # The packed kernel needs the hardware.
    if not (torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        monkeypatch.setattr("byheart.models.local.kernels._packed", linear)
    gradients = []
    for bf16 in (False, True):
        monkeypatch.setattr("byheart.models.local.network.has_bf16", lambda _, bf16=bf16: bf16)
        name = tiny_model(tmp_path / str(bf16), family, **FAMILIES[family])
        tokens, logits, gradient = answered_then_trained(name, bf16, monkeypatch)
        gradients.append(gradient)
    assert (logits.dtype, gradient.dtype) == (torch.bfloat16, torch.float32)
    expected = plain(name)(torch.tensor([tokens])).logits[:, -1]
    for ours, theirs in ((logits.cpu(), expected), gradients[::-1]):
        assert (ours - theirs).norm() < 0.1 * theirs.norm()


def test_the_tuned_path_keeps_every_tensor_on_the_accelerator(tmp_path, monkeypatch):
    """The meta device computes nothing, but like a GPU it refuses the CPU's tensors."""
    name = tiny_model(tmp_path, "qwen3", **FAMILIES["qwen3"])
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: torch.device("meta"))
    _, logits, gradient = answered_then_trained(name, False, monkeypatch)
    assert logits.is_meta and gradient.is_meta


def test_quantized_weights_are_left_to_transformers():
    from byheart.models.local.stack import fits

    config = partial(transformers.AutoConfig.for_model, "qwen3")
    assert fits(config())
    assert not fits(config(quantization_config={"quant_method": "fp8"}))


def test_no_kernel_is_fetched_from_the_hub(tmp_path):
    from byheart.models.local.network import weights_of

    network = weights_of(transformers.AutoModelForCausalLM, tiny_model(tmp_path), "auto")
    assert not network.use_kernels


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_a_gpu_is_used_and_plans_no_attention_for_each_new_length(tmp_path):
    from byheart.models.local.network import load

    network, _ = load(tiny_model(tmp_path, head_dim=64))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        logits = network.extended(network.changed({}), [(network.cache(), list(range(50)), 1)])
    called = " ".join(event.name for event in profile.events())
    assert logits.is_cuda and "scaled_dot_product" in called and "cudnn" not in called
