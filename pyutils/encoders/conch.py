"""CONCH and CONCH v1.5: a ViT whose tokens one learned query pools, and CONCH's text tower."""

from pathlib import Path

import torch
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from torch.nn import functional

from pyutils.encoders.checkpoint import State, count_blocks, read_state, under
from pyutils.encoders.recipe import Encoder

PATCH_PX, POOL_HEADS, HEAD_WIDTH = 16, 8, 64


class QueryPooled(nn.Module):
    """The output is not projected into the space of the text, and not of unit length: what probes are trained on."""

    def __init__(self, trunk: nn.Module, pool: State, norm: State) -> None:
        super().__init__()
        width, context = pool["query"].shape[1], len(pool["ln_k.weight"])
        self.trunk = trunk
        self.query = nn.Parameter(pool["query"][:1].float())
        self.query_norm, self.token_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(context), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(
            width, POOL_HEADS, bias="attn.in_proj_bias" in pool, kdim=context, vdim=context, batch_first=True
        )
        self.query_norm.load_state_dict(under(pool, "ln_q."))
        self.token_norm.load_state_dict(under(pool, "ln_k."))
        self.attention.load_state_dict(under(pool, "attn."))
        self.norm.load_state_dict(norm)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = self.token_norm(self.trunk(images))
        query = self.query_norm(self.query).expand(len(images), 1, -1)
        return self.norm(self.attention(query, tokens, tokens, need_weights=False)[0][:, 0])


def load_conch(encoder: Encoder, weights: Path) -> nn.Module:
    state = under(read_state(encoder, weights), "visual.")
    trunk = under(state, "trunk.")
    trunk["pos_embed"] = _positions(trunk["pos_embed"], 448 // PATCH_PX)
    return QueryPooled(_trunk(trunk), under(state, "attn_pool_contrast."), under(state, "ln_contrast."))


def load_conch_v1_5(encoder: Encoder, weights: Path) -> nn.Module:
    state = read_state(encoder, weights)
    trunk, pool = under(state, "trunk."), under(state, "attn_pool_contrast.")
    trunk["pos_embed"] = _doubled(_positions(trunk["pos_embed"], 224 // PATCH_PX))
    keys, values = pool["to_kv.weight"].chunk(2)
    projections = {"q_proj_weight": pool["to_q.weight"], "k_proj_weight": keys, "v_proj_weight": values}
    pool |= {f"attn.{key}": value for key, value in {**projections, "out_proj.weight": pool["to_out.weight"]}.items()}
    return QueryPooled(_trunk(trunk), pool, under(state, "ln_contrast."))


def _trunk(state: State) -> nn.Module:
    width = state["pos_embed"].shape[2]
    trunk = VisionTransformer(
        img_size=448,
        patch_size=PATCH_PX,
        embed_dim=width,
        depth=count_blocks(state, "blocks."),
        num_heads=width // HEAD_WIDTH,
        init_values=1.0 if "blocks.0.ls1.gamma" in state else None,
        num_classes=0,
        global_pool="",
        weight_init="skip",
    )
    trunk.load_state_dict(state)
    return trunk


def _positions(embedding: torch.Tensor, side: int) -> torch.Tensor:
    return resample_abs_pos_embed(embedding.float(), [side, side], interpolation="bilinear", antialias=False)


def _doubled(embedding: torch.Tensor) -> torch.Tensor:
    """v1.5 keeps positions for 224 pixels and enlarges them as DINO does, with 0.1 added to the side."""
    grid = embedding[:, 1:].unflatten(1, (14, 14)).permute(0, 3, 1, 2)
    grid = functional.interpolate(grid, scale_factor=28.1 / 14, mode="bicubic")
    return torch.cat([embedding[:, :1], grid.flatten(2).transpose(1, 2)], dim=1)


class ConchText(nn.Module):
    """A causal transformer over 127 padded tokens, read at a class token that is appended to them."""

    def __init__(self, state: State) -> None:
        super().__init__()
        width = len(state["cls_emb"])
        self.tokens = nn.Embedding.from_pretrained(state["token_embedding.weight"].float())
        self.positions, self.cls, self.projection = (
            nn.Parameter(state[key].float()) for key in ("positional_embedding", "cls_emb", "text_projection")
        )
        self.norm = nn.LayerNorm(width)
        self.norm.load_state_dict(under(state, "ln_final."))
        self.blocks = nn.ModuleList()
        parts = {"ln_1": "norm1", "attn": "self_attn", "ln_2": "norm2", "mlp.c_fc": "linear1", "mlp.c_proj": "linear2"}
        for index in range(count_blocks(state, "transformer.resblocks.")):
            block = nn.TransformerEncoderLayer(
                width, width // HEAD_WIDTH, 4 * width, dropout=0, activation="gelu", batch_first=True, norm_first=True
            )
            for theirs, ours in parts.items():
                block.get_submodule(ours).load_state_dict(under(state, f"transformer.resblocks.{index}.{theirs}."))
            self.blocks.append(block)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """`(127,)` token ids, padded with 0, to one vector."""
        hidden = (torch.cat([self.tokens(tokens), self.cls[None]]) + self.positions)[None]
        hidden_from = torch.ones(len(tokens) + 1, len(tokens) + 1, dtype=torch.bool, device=tokens.device).triu(1)
        # The model was trained with the class token's padding mask one place to the right.
        hidden_from[-1, 1:] = tokens == 0
        for block in self.blocks:
            hidden = block(hidden, hidden_from)
        return self.norm(hidden[0, -1]) @ self.projection
