import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from byheart.errors import ModelError
from byheart.experience.messages import Call
from byheart.models.base import Prompt
from byheart.models.load import load_model
from tests.models.samples import FIND, LEGAL, SCHEMA, said
from tests.models.tiny import plain, tiny_model, torch, transformers


def test_text_is_what_transformers_generates(small_model):
    messages = said("Name the capital of France.")
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_model.name)
    given = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    length = given["input_ids"].shape[1]
    new = plain(small_model.name).generate(**given, max_new_tokens=7, do_sample=False)[0, length:]
    reply = small_model.complete(Prompt(messages, max_tokens=7))
    assert reply.text == tokenizer.decode(new, skip_special_tokens=True) and "Paris" in reply.text
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (length, len(new))


def test_the_legal_call_that_was_asked_for_is_chosen_from_any_thread(small_model):
    def chosen(call):
        return small_model.complete(Prompt(said(f"Repeat exactly: {call}"), legal=LEGAL[:2])).calls

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(chosen, LEGAL[:2])) == [LEGAL[:1], LEGAL[1:2]]


def test_a_tool_is_called(small_model):
    messages = [*said("Find 3"), {"role": "assistant", "content": "find(id=3)"}, *said("Find 42")]
    assert small_model.complete(Prompt(messages, [FIND])).calls == (Call("find", {"id": 42}),)


def test_a_reply_fits_its_schema_or_is_unreadable(small_model):
    messages = said("What colour is the sky?")
    value = json.loads(small_model.complete(Prompt(messages, schema=SCHEMA)).text)
    assert value["colour"] in ("red", "blue") and isinstance(value["sure"], bool)
    cut = small_model.complete(Prompt(messages, schema=SCHEMA, max_tokens=3))
    assert "had not ended" in cut.unreadable


def test_a_schema_that_nothing_fits_is_an_error(small_model):
    with pytest.raises(ModelError, match="cannot follow this schema"):
        small_model.complete(Prompt(said("Go"), schema={"type": "nothing"}))


def test_a_model_that_loops_is_stopped(tmp_path):
    name = tiny_model(tmp_path)
    network = plain(name)
    with torch.no_grad():
        network.lm_head.weight.zero_()
    network.save_pretrained(tmp_path)
    assert load_model(name).complete(Prompt(said("Go"))).usage.output_tokens < 100


@pytest.mark.parametrize(
    ("template", "why"),
    [(None, "no chat template"), ("{{ raise_exception('no') }}", "chat template")],
)
def test_a_model_that_cannot_chat_is_an_error(tmp_path, template, why):
    with pytest.raises(ModelError, match=why):
        load_model(tiny_model(tmp_path, template=template)).complete(Prompt(said("Go")))


def test_damaged_weights_are_an_error(tmp_path):
    name = tiny_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ModelError, match="could not be loaded"):
        load_model(name).complete(Prompt(said("Go")))


def test_a_seed_samples_and_repeats_itself(tmp_path):
    model = load_model(tiny_model(tmp_path))
    seeds = (None, 1, 2, None, 1)
    texts = [model.complete(Prompt(said("Go"), max_tokens=8, seed=seed)).text for seed in seeds]
    assert texts[3:] == texts[:2] and len(set(texts)) == 3
