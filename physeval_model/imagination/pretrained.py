"""The model that training begins with, for a preset that has a base."""

from physeval_model.codecs.wan.base import base_part, named, part_config, part_weights
from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.codecs.wan.vae_files import VaeCard, base_vae, vae_digest
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Card, Model, assembled, empty_network
from physeval_model.imagination.config import ModelConfig
from physeval_model.network.pretrained import first_weights, sized_like


def pretrained(config: ModelConfig, base: str | None = None) -> Model:
    """`base` takes the place of the preset's own. The trunk and the VAE have its sizes, whatever the preset's are."""
    if config.wan is None:
        raise InputError(f"A model of the {config.codec} codec has no base. Only the wan-vae codec takes one.")
    if not (base := base or config.wan.base):
        raise InputError("This preset needs --base: a folder that `physeval train-vae` has written.")
    vae, folder = base_vae(base_part(base, "vae")), base_part(base, "transformer")
    stock, shape = part_config(folder, "WanTransformer3DModel"), VaeCard.of(vae.stock.config).shape
    if (channels := stock.get("in_channels")) != shape.z_dim:
        raise InputError(f"{folder} takes {channels} channels, but its VAE has {shape.z_dim}. A TI2V model's agree.")
    wan = config.wan.model_copy(update={"vae": shape, "base": named(base), "vae_sha256": vae_digest(vae)})
    try:
        config = ModelConfig.model_validate(dict(config, wan=wan, network=sized_like(config.network, stock)))
        codec = config.build_codec()
        assert isinstance(codec, WanCodec)
        codec.vae = vae
        return assembled(Card(config=config), first_weights(empty_network(config, codec), part_weights(folder)), codec)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise InputError(f"{folder} cannot be the trunk: {cause}") from error
