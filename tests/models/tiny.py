"""Real networks of a few thousand random weights, saved as Hugging Face folders."""

import pytest

from byheart.experience.messages import Call, assistant_message, tool_message

torch = pytest.importorskip("torch")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
FAMILIES = {
    "llama": {},
    "qwen2": {},
    "qwen3": {"head_dim": 16},
    "mistral": {"sliding_window": 16},
    "gemma2": {"sliding_window": 16, "head_dim": 8},
    "phi3": {"pad_token_id": 0},
}
"""The first three take the tuned path, and the others do not."""


def tiny_model(folder, family="llama", template=TEMPLATE, **settings):
    """The name of a new model whose tokens are bytes."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    vocabulary = {letter: n for n, letter in enumerate(sorted(byte_level.alphabet()))}
    inner = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    inner.pre_tokenizer = byte_level(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    inner.add_special_tokens(["<|start|>", "<|end|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<|end|>")
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "initializer_range": 0.2,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **sizes | settings)
    network = transformers.AutoModelForCausalLM.from_config(config)
    for vector in (p for p in network.parameters() if p.dim() == 1):
        vector.data += 0.2 * torch.randn_like(vector)  # else biases and norms would do nothing
    network.save_pretrained(folder)
    return str(folder)


def plain(name):
    """The model as transformers alone runs it."""
    load = transformers.AutoModelForCausalLM.from_pretrained
    return load(name, dtype=torch.float32, use_kernels=False)


def alike(ours, theirs):
    """Equal but for rounding, which is coarse on hardware that computes in bf16."""
    from byheart.models.local.kernels import has_bf16

    coarse = torch.cuda.is_available() or has_bf16(torch.device("cpu"))
    error = (ours.float().cpu() - theirs).norm() / theirs.norm()
    return error < (0.1 if coarse else 0.005)


def conversation(request, *steps):
    """`steps` are calls and their results, in turn."""
    messages = [{"role": "user", "content": request}]
    for call, result in zip(steps[::2], steps[1::2], strict=True):
        call = Call(call.name, call.arguments, f"call_{len(messages)}")
        messages += [assistant_message(calls=[call]), tool_message(call, result)]
    return messages
