"""Answering each step of multi-step episodes, beside batched `transformers.generate`.

The prompts are those of a teacher's episodes, so both sides read the same ones in the same order,
eight episodes at a time. Each writes as many tokens as the teacher's reply has, with no list of
legal calls to spare it any.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

from taught import arguments, demonstrations, timed, torch
from transformers import AutoModelForCausalLM

from byheart.experience.history import shortened
from byheart.models.local.batch import Batch
from byheart.models.local.guessing import Ahead
from byheart.models.local.model import LocalModel
from byheart.models.local.network import load, weights_of


def steps(chat, messages, history):
    """Each step's prompt, and the length of its reply."""
    for at, message in enumerate(messages):
        if message["role"] == "assistant":
            before = shortened(messages[:at], history)
            prompt = chat.prompt(before)
            yield (
                prompt,
                len(chat.samples([*before, message | {"weight": 1}])[-1].tokens) - len(prompt),
            )


def by_byheart(network, episodes):
    batch, base = Batch(network), network.changed({})

    def writing(prompt, length):
        written, ahead = [], Ahead(len(prompt) + length - 1)
        while len(written) < length:
            written.append(int((yield from ahead.after(prompt + written)).argmax()))
        return written

    with ThreadPoolExecutor(LocalModel.batch) as pool:
        return list(pool.map(lambda e: [batch.run(writing(*step), base) for step in e], episodes))


def by_generate(network, episodes):
    replies = [[] for _ in episodes]
    for first in range(0, len(episodes), LocalModel.batch):
        for wave in zip_longest(*episodes[first : first + LocalModel.batch]):
            rows = {n: step for n, step in enumerate(wave, first) if step}
            width, most = max(len(p) for p, _ in rows.values()), max(n for _, n in rows.values())
            given = torch.tensor([[-1] * (width - len(p)) + p for p, _ in rows.values()])
            given = given.to(network.device)
            written = network.generate(
                given.clamp(min=0), attention_mask=given >= 0, max_new_tokens=most,
                do_sample=False, eos_token_id=None, pad_token_id=0,
            )  # fmt: skip
            for (n, (_, length)), row in zip(rows.items(), written, strict=True):
                replies[n].append(row[width : width + length].tolist())
    return replies


def main():
    args = arguments(__doc__, episodes=8).parse_args()
    talks, history = demonstrations(args, args.episodes)
    network, chat = load(args.model)
    plain = weights_of(AutoModelForCausalLM, args.model, network.like.dtype)
    plain.to(network.like.device)
    episodes = [list(steps(chat, messages, history)) for messages in talks]
    seconds, ours = timed(lambda: by_byheart(network, episodes))
    peer, theirs = timed(lambda: by_generate(plain, episodes))
    same = [a == b for e in zip(ours, theirs, strict=True) for a, b in zip(*e, strict=True)]
    print(f"{torch.get_num_threads()} threads; the same reply at {sum(same)} of {len(same)} steps")
    print(f"byheart {seconds:.1f} s, generate {peer:.1f} s; {peer / seconds:.1f}x")


if __name__ == "__main__":
    main()
