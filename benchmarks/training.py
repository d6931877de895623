"""Training on a teacher's episodes, beside TRL's SFTTrainer. It needs `pip install trl`.

TRL makes one pass, with the same LoRA and as many steps as there are episodes. byheart makes one
too, and then trains anew on ever more, until its loss is no higher. Both adapters are scored on
held-out episodes by the same code.
"""

import resource
import tempfile
from itertools import cycle, islice
from pathlib import Path

from taught import arguments, demonstrations, timed, torch

from byheart.experience.history import as_prompted
from byheart.models.local.adapters import Adapters
from byheart.models.local.network import load
from byheart.models.local.tree import Tree
from byheart.weights.descent import RATE
from byheart.weights.lora import ALPHA, RANK
from byheart.weights.training import train

HELD_OUT = 8


def by_trl(name, episodes, folder, dtype):
    """At its best on a CPU: no checkpointing, no padding, and bf16 only where that is native."""
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import AutoModelForCausalLM
    from trl import SFTConfig, SFTTrainer

    rows = []
    for sample in (sample for samples in episodes for sample in samples):
        labels = [token if at in sample.targets else -100 for at, token in enumerate(sample.tokens)]
        rows.append({"input_ids": sample.tokens, "labels": labels})
    config = SFTConfig(
        output_dir=str(folder), use_cpu=True, bf16=False, gradient_checkpointing=False,
        per_device_train_batch_size=1, gradient_accumulation_steps=round(len(rows) / len(episodes)),
        num_train_epochs=1, learning_rate=RATE, warmup_steps=5, max_length=None,
        save_strategy="no", report_to="none", disable_tqdm=True, logging_strategy="no",
    )  # fmt: skip
    trainer = SFTTrainer(
        AutoModelForCausalLM.from_pretrained(name, dtype=dtype), config,
        train_dataset=Dataset.from_list(rows),
        peft_config=LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules="all-linear"),
    )  # fmt: skip
    seconds, _ = timed(trainer.train)
    trainer.model.save_pretrained(folder)
    return seconds


def main():
    args = arguments(__doc__, episodes=16).parse_args()
    talks, history = demonstrations(args, args.episodes + HELD_OUT)
    network, chat = load(args.model)
    episodes = [[s for c in as_prompted(t, history) for s in chat.samples(c)] for t in talks]
    taught, held_out = episodes[HELD_OUT:], list(map(Tree, episodes[:HELD_OUT]))

    @torch.no_grad()
    def loss(folder):
        changes = Adapters(network, args.model).changes(folder)
        logits = torch.cat([network.at_targets(changes, tree, False) for tree in held_out])
        targets = torch.tensor([token for tree in held_out for token in tree.targets])
        return torch.nn.functional.cross_entropy(logits.float().cpu(), targets).item()

    whole = sum(len(sample.tokens) for samples in taught for sample in samples)
    distinct = sum(len(Tree(samples).tokens) for samples in taught)
    print(f"{torch.get_num_threads()} threads; {whole:,} tokens, {distinct:,} of them distinct")
    with tempfile.TemporaryDirectory() as scratch:

        def by_byheart(passes):
            folder = Path(scratch, f"byheart {passes}")
            shown = list(islice(cycle(talks[HELD_OUT:]), round(passes * len(taught))))
            seconds, _ = timed(lambda: train(args.model, shown, folder, epochs=1, history=history))
            print(
                f"byheart, {passes} passes: {seconds:.0f} s, loss {(reached := loss(folder)):.3f}"
            )
            return seconds, reached

        seconds, reached = by_byheart(1)
        print(f"Peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
        peer = by_trl(args.model, taught, Path(scratch, "trl"), network.like.dtype)
        print(f"TRL: {peer:.0f} s, loss {(wanted := loss(Path(scratch, 'trl'))):.3f}")
        for passes in (1.25, 1.5, 2, 3):
            if reached > wanted:
                seconds, reached = by_byheart(passes)
        print(f"{peer / seconds:.1f}x" if reached <= wanted else "TRL's loss was not reached.")


if __name__ == "__main__":
    main()
