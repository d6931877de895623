from random import Random

import pytest

from tests.models.tiny import torch


def written(prompt, reply, longest):
    """What each token was chosen after, and each pass. Here the logits just name their text."""
    from byheart.models.local.guessing import Ahead

    ahead, texts, passes = Ahead(longest), [], []

    def writing():
        for length in range(len(reply)):
            texts.append(int((yield from ahead.after(prompt + reply[:length]))))

    steps, logits = writing(), None
    with pytest.raises(StopIteration):
        while True:
            tokens, count = steps.send(logits)
            passes.append(tokens)
            ends = range(len(tokens) - count + 1, len(tokens) + 1)
            logits = torch.tensor([hash(tuple(tokens[:end])) for end in ends])
    return texts, passes


@pytest.mark.parametrize("seed", range(40))
def test_each_token_follows_its_own_text_whatever_was_guessed(seed):
    random = Random(seed)
    prompt, reply = (random.choices(range(3), k=random.randrange(1, 60)) for _ in range(2))
    longest = len(prompt) + len(reply) - 1
    texts, passes = written(prompt, reply, longest)
    assert texts == [hash((*prompt, *reply[:length])) for length in range(len(reply))]
    assert max(map(len, passes)) <= longest


def test_a_copied_passage_takes_few_passes():
    prompt = list(range(55_000, 55_400))
    assert len(written(prompt, prompt[280:340], 1000)[1]) <= 10


def test_with_no_room_nothing_is_guessed():
    prompt = [1, 2, 3] * 9
    assert written(prompt, [1, 2], 0)[1] == [prompt, [*prompt, 1]]
