"""Instructions as the text encoder's embeddings. The encoder is loaded only to embed new ones, and let go at once."""

import contextlib
import gc
import hashlib
import logging
from collections.abc import Collection, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from physeval_model.codecs.wan.base import base_part
from physeval_model.errors import InputError
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.whole_files import whole_file

FOLDER = "instructions"
WORDS_A_BLOCK = 32
"""Embeddings are padded to a multiple of this, so that few shapes need compiling."""
LARGE_WIDTH = 2048
"""From here on the encoder runs in bfloat16, as Wan runs UMT5-XXL: in float32 that takes 23 GB."""

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    format: Literal[1] = 1
    base: str | None
    instruction: str


class Instructions:
    """No instruction is no words, which needs no encoder. A model of `width` 0 reads no text."""

    def __init__(self, base: str | None, width: int, most_words: int) -> None:
        self._base, self._width, self._most_words = base, width, most_words
        self.embeddings: dict[str, Float[Tensor, "word text"]] = {"": torch.empty(0, width, device="cpu")}
        self._folders: list[Path] = []

    def keep_in(self, folder: Path) -> None:
        """Embeddings are looked for here too, and new ones are written here."""
        self._folders.insert(0, folder / FOLDER)

    def prepare(self, instructions: Collection[str]) -> None:
        for text in set(map(self._cleaned, instructions)).difference(self.embeddings):
            if path := next(filter(Path.is_file, (self._path(folder, text) for folder in self._folders)), None):
                self.embeddings[text] = self._read(path)
        if new := sorted(set(map(self._cleaned, instructions)).difference(self.embeddings)):
            for text, embedding in zip(new, self._embedded(new), strict=True):
                self.embeddings[text] = embedding
                # A checkpoint that cannot be written to still serves.
                with contextlib.suppress(OSError, SafetensorError):
                    for folder in self._folders[:1]:
                        self._write(folder, text)
            gc.collect()

    def batch(self, instructions: Sequence[str], words: int = 0) -> Float[Tensor, "batch word text"]:
        """Of prepared instructions, padded with zeros to at least `words`."""
        embeddings = [self.embeddings[self._cleaned(text)].float() for text in instructions]
        words = max(1, words, *map(len, embeddings))
        words = min(words + -words % WORDS_A_BLOCK, self._most_words or words) if self._width else 1
        return torch.stack([torch.nn.functional.pad(e, (0, 0, 0, words - len(e))) for e in embeddings])

    def save(self, folder: Path) -> None:
        for text in self.embeddings:
            if text and not self._path(folder / FOLDER, text).exists():
                self._write(folder / FOLDER, text)

    def _cleaned(self, text: str) -> str:
        return " ".join(text.split()) if self._width else ""

    def _path(self, folder: Path, text: str) -> Path:
        return folder / f"{hashlib.sha256(repr((self._base, text)).encode()).hexdigest()[:24]}.safetensors"

    def _write(self, folder: Path, text: str) -> None:
        with whole_file(self._path(folder, text), shared=True) as own:
            write_tensors(own, {"embedding": self.embeddings[text]}, _Stored(base=self._base, instruction=text))

    def _read(self, path: Path) -> Tensor:
        tensors, description = read_tensors(path)
        with contextlib.suppress(ValidationError, KeyError):
            _Stored.model_validate_json(description)
            if tensors["embedding"].shape[1:] == (self._width,):
                return tensors["embedding"].clone()
        raise InputError(f"{path} is not an embedding of {self._width} channels. Remove it, and it is made again.")

    def _embedded(self, texts: list[str]) -> Iterator[Tensor]:
        """One at a time, on the CPU, so that neither other instructions nor the device change the result."""
        unseen = f"The instruction '{texts[0][:80]}' has no embedding yet"
        if self._base is None or find_spec("transformers") is None:
            lacking = "a base with a text encoder" if self._base is None else "transformers: pip install transformers"
            raise InputError(f"{unseen}, and making one needs {lacking}.")
        from transformers import AutoModelForTextEncoding, AutoTokenizer

        log.warning("Loading the text encoder of %s, to embed %d new instruction(s).", self._base, len(texts))
        try:
            tokenizer = AutoTokenizer.from_pretrained(base_part(self._base, "tokenizer"))
            words = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
            for text, ids in zip(texts, words, strict=True):
                if self._most_words and ids.numel() > self._most_words:
                    raise InputError(f"'{text[:80]}…' has {ids.numel()} tokens; the most is {self._most_words}.")
            dtype = torch.bfloat16 if self._width >= LARGE_WIDTH else torch.float32
            folder = base_part(self._base, "text_encoder")
            encoder, loading = AutoModelForTextEncoding.from_pretrained(
                folder, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
        except (InputError, OSError, ValueError) as error:
            raise InputError(f"{unseen}, and the text encoder cannot make one: {error}") from error
        # transformers would fill them with random numbers.
        if loading["missing_keys"]:
            raise InputError(f"{folder} lacks weights of its text encoder, such as {min(loading['missing_keys'])}.")
        if encoder.config.hidden_size != self._width:
            raise InputError(f"{folder} gives {encoder.config.hidden_size} channels; the model reads {self._width}.")
        for ids in words:
            with torch.no_grad():
                embedding = encoder(ids).last_hidden_state[0].bfloat16()
            yield embedding
