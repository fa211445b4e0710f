"""Where a model's files are, and downloading them."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.values import Problem

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOKENIZER = "tokenizer.json"

_LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_INSTALL = 'Install memhub with its `semantic` extra, or set `embedding_model` to "".'

load_failures: dict[str, str] = {}


def model_for(language: str, setting: str) -> str:
    """The model for text in this language. Only the default gives way to another."""
    return MULTILINGUAL_MODEL if setting == ENGLISH_MODEL and language != "en" else setting


def model_problem(name: str) -> Problem | None:
    """Why this model cannot be used, or None if it can. Cheap: nothing is loaded."""
    if not name:
        return Problem("`embedding_model` is empty.", level="note")
    if name in load_failures:
        return Problem(
            load_failures[name], "Delete or mend it, then run `memhub index`.", "warning"
        )
    if not all(map(find_spec, _LIBRARIES)):
        return Problem("The libraries for embeddings are not installed.", _INSTALL, "note")
    if model_files(name):
        return None
    if _is_folder(name):
        lack = f"The folder {name} lacks {TOKENIZER} or model.onnx."
        return Problem(lack, "Correct `embedding_model` in memhub.json.", "warning")
    return Problem(f"The model {name} is not downloaded.", "Run `memhub index`.", "note")


def fetch_model(name: str) -> None:
    """Download a model into the Hugging Face cache, unless it is there, a folder or "".

    Nothing else in memhub downloads one. Raises `MemhubError` with the cure.
    """
    if not name or not (problem := model_problem(name)):
        return
    if _is_folder(name) or name in load_failures:
        raise MemhubError(str(problem))
    if not all(map(find_spec, (*_LIBRARIES, "huggingface_hub"))):
        raise MemhubError(f"The libraries for embeddings are not installed. {_INSTALL}")
    try:
        return _download(name)
    except Exception as error:  # Which HTTP library raises depends on huggingface_hub's version.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    raise MemhubError(
        f"The model {name} could not be downloaded: {reason}. Check the network and "
        "`embedding_model` in memhub.json, then run `memhub index`. Until then, keywords serve."
    )


def _download(name: str) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(file: str) -> Path:
        return Path(hf_hub_download(name, file, cache_dir=_cache()))

    fetch(TOKENIZER)
    for weights in _WEIGHTS:
        with suppress(EntryNotFoundError):
            fetch(weights)
            return
    raise MemhubError("it has no ONNX weights")


def _is_folder(name: str) -> bool:
    return name.startswith(("~", ".")) or os.path.isabs(name) or os.path.isdir(name)


def _cache() -> Path:
    # As huggingface_hub finds it. Importing that to ask would cost more than loading the model.
    home = (
        os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"
    )
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    return Path(os.path.expandvars(cache or f"{home}/hub")).expanduser()


def model_files(name: str) -> tuple[Path, Path] | None:
    """The model's folder and its weights."""
    folder = Path(os.path.expanduser(name))
    if not _is_folder(name):
        repository = _cache() / f"models--{name.replace('/', '--')}"
        try:
            folder = repository / "snapshots" / (repository / "refs/main").read_text().strip()
        except OSError:
            return None
    weights = next(filter(os.path.isfile, (folder / each for each in _WEIGHTS)), None)
    return (folder, weights) if weights and os.path.isfile(folder / TOKENIZER) else None
