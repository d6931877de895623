import json

import pytest

from byheart.errors import ModelError
from byheart.models.base import Prompt
from byheart.models.load import load_model
from byheart.models.local.card import Card
from tests.models.samples import said
from tests.models.tiny import FAMILIES, alike, plain, tiny_model, torch

TOKENS = torch.arange(20)[None]


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"))


def made_by_peft(name, folder, **settings):
    """Save a random adapter, and return PEFT's logits with it."""
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(plain(name), LoraConfig(r=4, init_lora_weights=False, **settings))
    model.save_pretrained(folder)
    return model(TOKENS).logits


@pytest.mark.parametrize("family", ["llama", "qwen3", "gemma2"])
def test_switching_gives_pefts_logits_each_time(tmp_path, family):
    from byheart.models.local.adapters import Adapters
    from byheart.models.local.network import load

    name = tiny_model(tmp_path, family, **FAMILIES[family])
    one, two = tmp_path / "one", tmp_path / "two"
    expected = {
        None: plain(name)(TOKENS).logits,
        one: made_by_peft(name, one, target_modules="all-linear"),
        two: made_by_peft(name, two, target_modules=["v_proj"], use_rslora=True),
    }
    assert not alike(expected[one], expected[None])
    network, _ = load(name)
    adapters = Adapters(network, name)
    for folder in (one, None, two, one, None):
        logits = network.extended(
            adapters.changes(folder), [(network.cache(), TOKENS[0].tolist(), 1)]
        )
        assert alike(logits, expected[folder][:, -1])


@pytest.mark.parametrize("fault", ["absent", "damaged", "dora", "foreign", "config", "template"])
def test_an_adapter_that_cannot_be_used_is_named_and_harms_nothing(name, tmp_path, fault):
    model, go = load_model(name), Prompt(said("Go"), max_tokens=5)
    before = model.complete(go)
    if fault != "absent":
        made_by_peft(name, tmp_path, target_modules=["v_proj"], use_dora=fault == "dora")
    if fault == "damaged":
        (tmp_path / "adapter_model.safetensors").write_bytes(b"half")
    if fault in ("foreign", "config"):
        config = {"base_model_name_or_path": "another"} if fault == "foreign" else []
        (tmp_path / "adapter_config.json").write_text(json.dumps(config))
    if fault == "template":
        Card(template="another").write(tmp_path)
    with pytest.raises(ModelError, match="cannot be used"):
        model.complete(Prompt(said("Go"), adapter=tmp_path))
    assert model.complete(go) == before
