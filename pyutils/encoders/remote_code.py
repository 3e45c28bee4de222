"""Build a slide encoder from its makers' own Python code, which was written for an older transformers."""

from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import transformers

from pyutils.encoders.checkpoint import read_state, under
from pyutils.encoders.recipe import Encoder


def makers_model(encoder: Encoder, weights: Path) -> Any:
    """Only the `part` that reads slides gets its weights.

    The part that reads text is built too, and never run. So it is given no tokenizer, which it would fetch from the
    hub, and its weights are not tied, which today's transformers does in another way.
    """
    trust = {"trust_remote_code": encoder.remote_code}
    config = transformers.AutoConfig.from_pretrained(weights, local_files_only=True, **trust)
    with (
        patch.object(transformers.PreTrainedModel, "post_init"),
        patch.object(transformers.PreTrainedTokenizerBase, "from_pretrained", classmethod(_no_tokenizer)),
    ):
        model = transformers.AutoModel.from_config(config, **trust)
    name = encoder.arguments["part"]
    part, state = getattr(model, name), under(read_state(encoder, weights), f"{name}.")
    # Layers that share their weights have them saved once.
    tensors = part.state_dict(keep_vars=True)
    saved = {id(tensor): state[key] for key, tensor in tensors.items() if key in state}
    part.load_state_dict({key: saved[id(tensor)] for key, tensor in tensors.items() if id(tensor) in saved})
    return model


def _no_tokenizer(kind: type, *_: object, **__: object) -> MagicMock:
    stand_in = MagicMock()
    stand_in.__class__ = kind
    return stand_in
