"""Finding an embedding model's files, and checking that memhub can run the model."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from memhub.api.jsonfile import read_json
from memhub.api.values import Problem

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
"""Where a model may keep its weights, the smallest first."""

LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
INSTALL_HINT = 'Install memhub with its `semantic` extra, or set `embedding_model` to "".'
_SETTING_HINT = "Correct `embedding_model` in memhub.json, or remove it to use the default."
# These families need a prefix or another pooling, and many of their exports do not say so.
_UNSUPPORTED_FAMILY = re.compile(r"(?i)\b(e5|bge|arctic-embed|mxbai-embed|nomic-embed)\b")

load_failures: dict[str, str] = {}
"""Why each model that this process tried to load could not be loaded, by the model's name."""


def model_for(language: str, setting: str) -> str:
    """Return the configured model, or the multilingual one if the default cannot read the text."""
    return MULTILINGUAL_MODEL if setting == ENGLISH_MODEL and language != "en" else setting


def model_problem(name: str) -> Problem | None:
    """Return why this model cannot be used, or None if it can. Nothing is loaded."""
    if not name:
        return Problem("`embedding_model` is empty.", level="note")
    if name in load_failures:
        return Problem(
            load_failures[name], f"Delete it if it is damaged. {_SETTING_HINT}", "warning"
        )
    if not all(map(find_spec, LIBRARIES)):
        return Problem("The libraries for embeddings are not installed.", INSTALL_HINT, "note")
    files = model_files(name)
    if need := _unsupported_need(name, files[0] if files else None):
        unsupported = f"The model {name} needs {need}, which memhub does not support."
        return Problem(unsupported, _SETTING_HINT, "warning")
    if files:
        return None
    if _is_folder(name):
        missing = f"The folder {name} lacks {TOKENIZER} or model.onnx."
        return Problem(missing, _SETTING_HINT, "warning")
    return Problem(f"The model {name} is not downloaded.", "Run `memhub index`.", "note")


def model_files(name: str) -> tuple[Path, Path] | None:
    """Return the model's folder and its weights file, or None if they are not on this machine."""
    folder = Path(os.path.expanduser(name))
    if not _is_folder(name):
        repository = cache_folder() / f"models--{name.replace('/', '--')}"
        try:
            folder = repository / "snapshots" / (repository / "refs/main").read_text().strip()
        except OSError:
            return None
    weights = next(filter(os.path.isfile, (folder / each for each in WEIGHTS)), None)
    return (folder, weights) if weights and os.path.isfile(folder / TOKENIZER) else None


def cache_folder() -> Path:
    """Return the Hugging Face cache, without importing huggingface_hub, which is slow."""
    home = (
        os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"
    )
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    return Path(os.path.expandvars(cache or f"{home}/hub")).expanduser()


def _unsupported_need(name: str, folder: Path | None) -> str:
    """Return what the model needs beyond the mean of a plain text's token vectors, or ""."""
    if _UNSUPPORTED_FAMILY.search(Path(name).name):
        return "a prefix before each query, or its own pooling"
    if not folder:
        return ""
    if any((read_json(folder / PROMPTS).get("prompts") or {}).values()):
        return "a prefix before each query"
    modes = (key for key, is_on in read_json(folder / POOLING).items() if is_on is True)
    others = [key for key in modes if key.startswith("pooling_mode") and "mean_tokens" not in key]
    return f"`{others[0]}`" if others else ""


def _is_folder(name: str) -> bool:
    return name.startswith(("~", ".")) or os.path.isabs(name) or os.path.isdir(name)
