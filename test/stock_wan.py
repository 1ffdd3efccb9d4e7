"""A tiny Wan model, saved by stock diffusers and transformers as the published one is."""

from functools import cache

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

WORDS = "<pad> </s> <unk> the red blue green Lift Drop Put bar bowl object with both arms into".split()  # noqa: SIM905


@cache
def stock_wan(session_folder, seed=0):
    """Its sizes are not those of preset `wan-tiny`."""
    folder = session_folder / f"stock_wan_{seed}"
    torch.manual_seed(seed)
    AutoencoderKLWan(
        base_dim=4,
        z_dim=6,
        num_res_blocks=1,
        latents_mean=[0.1, 0, -0.1] * 2,
        latents_std=[0.5, 0.4] * 3,
        is_residual=True,
        in_channels=12,
        out_channels=12,
        patch_size=2,
        scale_factor_spatial=16,
    ).save_pretrained(folder / "vae")
    WanTransformer3DModel(
        num_attention_heads=2,
        attention_head_dim=12,
        in_channels=6,
        out_channels=6,
        text_dim=8,
        freq_dim=16,
        ffn_dim=32,
        num_layers=4,
    ).save_pretrained(folder / "transformer", max_shard_size="50KB")
    encoder = UMT5Config(vocab_size=len(WORDS), d_model=8, d_kv=4, d_ff=16, num_layers=1, num_heads=2)
    UMT5EncoderModel(encoder).save_pretrained(folder / "text_encoder")
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>").save_pretrained(folder / "tokenizer")
    return folder
