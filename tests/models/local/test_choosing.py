from random import Random

import pytest

from tests.models.local.test_batch import batch_of
from tests.models.tiny import FAMILIES, plain, tiny_model, torch

END = 2


def answered(writing, chances):
    """Run it against a table of the chances of each next token, and count its passes."""
    logits, passes = None, 0
    try:
        while True:
            tokens, count = writing.send(logits)
            ends = range(len(tokens) - count + 1, len(tokens) + 1)
            rows = [chances(tuple(tokens[:end])) for end in ends]
            logits = torch.tensor([[row.get(t, 1e-9) for t in range(64)] for row in rows]).log()
            passes += 1
    except StopIteration as end:
        return end.value, passes


def test_a_call_that_only_begins_like_the_wanted_one_loses_to_the_second_choice():
    from byheart.models.local.choosing import likeliest, walked

    def chances(tokens):
        return {(1,): {5: 0.9, 7: 0.1}, (1, 5): {6: 1}}.get(tokens, {END: 1})

    alike, second = [5, 8, END], [7, END]
    assert answered(walked([1], [alike, second], lambda x: int(x.argmax())), chances)[0] == alike
    assert answered(likeliest([1], [alike, second]), chances)[0] == second
    assert answered(likeliest([1], [alike, second, [5, 6, END]]), chances)[0] == [5, 6, END]


def test_a_model_with_no_preference_is_not_asked_about_every_call():
    from byheart.models.local.choosing import likeliest

    calls = [[a, b, END] for a in range(3, 60) for b in range(3, 60)]
    call, passes = answered(likeliest([1], calls), lambda tokens: {})
    assert call in calls and passes < 16


@pytest.mark.parametrize("family", FAMILIES)
def test_the_likeliest_call_is_that_of_plain_transformers(tmp_path, family):
    from byheart.models.local.choosing import likeliest

    name = tiny_model(tmp_path, family, **FAMILIES[family])
    (batch, network), reference, random = batch_of(name), plain(name), Random(0)
    base = network.changed({})
    for length in (1, 5, 190, 200, 400):
        before = random.choices(range(3, 256), k=length)
        calls = {(9, *random.choices((3, 4, 5), k=4), END) for _ in range(6)}

        def chance(call, before=before):
            logits = reference(torch.tensor([[*before, *call]])).logits[0, len(before) - 1 : -1]
            return logits.log_softmax(-1)[range(len(call)), call].sum().item()

        found = batch.run(likeliest(before, list(map(list, calls))), base)
        assert chance(found) == pytest.approx(max(map(chance, calls)), abs=0.02)
