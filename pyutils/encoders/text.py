"""The text side of vision-language encoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers

from pyutils.encoders.checkpoint import read_state, under
from pyutils.encoders.conch import ConchText
from pyutils.encoders.networks import load_errors_reported, open_clip_model, transformers_model
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError

CONCH_TOKENIZER = "conch_byte_level_bpe_uncased.json"


@dataclass(frozen=True)
class TextEmbeddings:
    vectors: np.ndarray  # (texts, joint dimensions), of unit length
    projection: np.ndarray | None  # (dimensions, joint dimensions), where stored tile features are not yet projected
    logit_scale: float


def embed_texts(encoder: Encoder, weights: Path, texts: Sequence[str]) -> TextEmbeddings:
    projection = None
    with load_errors_reported(encoder), torch.no_grad():
        if encoder.library == "conch":
            vectors, projection, scale = _conch(encoder, weights, texts)
        elif encoder.library == "open_clip":
            import open_clip

            tokens = open_clip.get_tokenizer(f"local-dir:{weights}")(list(texts))
            model = open_clip_model(weights).eval()
            vectors, scale = model.encode_text(tokens), model.logit_scale
        elif encoder.library == "transformers" and hasattr(model := transformers_model(weights), "get_text_features"):
            # SigLIP reads its last position, so text is padded to the full length, as it was in training.
            length = model.config.text_config.max_position_embeddings
            tokenizer = transformers.AutoTokenizer.from_pretrained(weights, local_files_only=True)
            inputs = tokenizer(
                list(texts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            vectors, scale = model.get_text_features(**inputs).pooler_output, model.logit_scale
        else:
            raise InputError(f"Encoder '{encoder.name}' has no text tower. Use conch, plip, quiltnet or siglip.")
    return TextEmbeddings(torch.nn.functional.normalize(vectors, dim=1).numpy(), projection, scale.exp().item())


def _conch(encoder: Encoder, weights: Path, texts: Sequence[str]) -> tuple[torch.Tensor, np.ndarray, torch.Tensor]:
    if not (weights / CONCH_TOKENIZER).exists():
        raise InputError(
            f"Encoder '{encoder.name}': text needs {CONCH_TOKENIZER}, which comes with the authors' code "
            "(github.com/mahmoodlab/CONCH) and may not be redistributed. Copy it into the folder of the weights."
        )
    state = read_state(encoder, weights)
    tower = ConchText(under(state, "text."))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(weights / CONCH_TOKENIZER), pad_token="<pad>")
    tokens = tokenizer(list(texts), padding="max_length", truncation=True, max_length=127, return_tensors="pt")
    vectors = torch.stack([tower(row) for row in tokens["input_ids"]])
    return vectors, state["visual.proj_contrast"].float().numpy(), state["logit_scale"]
