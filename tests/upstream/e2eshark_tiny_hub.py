"""e2eshark_tiny_hub.py CACHE REPOSITORY...: caches a tiny BERT with random weights under each Hugging Face name."""

import string
import sys
from pathlib import Path

import torch
from transformers import BertConfig, BertForPreTraining, BertTokenizerFast

REVISION = "0" * 40
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]


def cache_model(folder: Path) -> None:
    snapshot = folder / "snapshots" / REVISION
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertForPreTraining(BertConfig(vocab_size=len(WORDS), **sizes)).save_pretrained(snapshot)
    (snapshot / "vocab.txt").write_text("\n".join(WORDS))
    BertTokenizerFast.from_pretrained(snapshot).save_pretrained(snapshot)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text(REVISION)


if __name__ == "__main__":
    for repository in sys.argv[2:]:
        cache_model(Path(sys.argv[1], "models--" + repository.replace("/", "--")))
