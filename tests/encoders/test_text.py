import numpy as np
import open_clip
import pytest
import tokenizers
import torch
import transformers
from torch.nn.functional import layer_norm, normalize

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.checkpoint import under
from pyutils.encoders.text import CONCH_TOKENIZER, embed_texts
from pyutils.task.errors import InputError
from tests.fixtures import published

TEXTS = ["dark nuclei", "pink stroma with dark nuclei"]


def test_real_siglip_matches_its_own_processor(real_model):
    encoder, weights = real_model("siglip")
    inputs = transformers.AutoProcessor.from_pretrained(weights)(text=TEXTS, padding="max_length", return_tensors="pt")
    with torch.no_grad():
        expected = normalize(transformers.SiglipTextModel.from_pretrained(weights)(**inputs).pooler_output)
    np.testing.assert_allclose(embed_texts(encoder, weights, TEXTS).vectors, expected, atol=1e-5)


def test_open_clip_text(tmp_path):
    model = published.open_clip_vit(tmp_path, "ViT-B-32").__self__
    expected = normalize(model.encode_text(open_clip.tokenize(TEXTS))).detach()
    np.testing.assert_allclose(embed_texts(CATALOGUE["quiltnet"], tmp_path, TEXTS).vectors, expected, atol=1e-5)


def test_conch_text_is_read_at_its_class_token_and_tiles_are_projected_to_meet_it(tmp_path):
    published.conch(tmp_path)
    with pytest.raises(InputError, match=CONCH_TOKENIZER):
        embed_texts(CATALOGUE["conch"], tmp_path, TEXTS)
    words = {word: number for number, word in enumerate(["<pad>", "dark", "nuclei", "pink", "stroma", "with"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / CONCH_TOKENIZER))
    found = embed_texts(CATALOGUE["conch"], tmp_path, TEXTS)

    state = torch.load(tmp_path / "pytorch_model.bin")
    text, blocks = under(state, "text."), open_clip.transformer.Transformer(768, 1, 12).eval()
    blocks.load_state_dict(under(text, "transformer."))
    # Only the words, the first pad and the class token matter, and the class token does not see itself.
    hidden = torch.cat([text["token_embedding.weight"][[1, 2, 0]], text["cls_emb"][None]])
    mask = torch.full((4, 4), -torch.inf).triu(1)
    mask[3, 3] = -torch.inf
    last = blocks((hidden + text["positional_embedding"][[0, 1, 2, 127]])[None], attn_mask=mask)[:, -1]
    expected = normalize(
        layer_norm(last, [768], text["ln_final.weight"], text["ln_final.bias"]) @ text["text_projection"]
    )
    np.testing.assert_allclose(found.vectors[:1], expected.detach(), atol=1e-5)
    np.testing.assert_array_equal(found.projection, state["visual.proj_contrast"])
    assert found.logit_scale == pytest.approx(state["logit_scale"].exp().item())


def test_a_vision_only_encoder_says_so(tmp_path):
    with pytest.raises(InputError, match="no text tower"):
        embed_texts(CATALOGUE["uni"], tmp_path, TEXTS)
