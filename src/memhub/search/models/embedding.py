"""The embedding model: one of each name per process, read from disk and never from the network."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from memhub._errors import MemhubError
from memhub._values import Problem

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MOST_TOKENS = 256
_INSTALL = 'Install memhub with its `semantic` extra, or set `embedding_model` to "".'


class Exiting(MemhubError):
    """The interpreter is shutting down, so the model takes no more work."""


class Model:
    def __init__(self, name: str, folder: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Embedding runs behind a conversation, so it gets one core and no pool of threads.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def embed(self, text: str) -> "NDArray[np.float32]":
        """A unit vector. One text at a time: in a batch, a quantised model's results shift."""
        import numpy as np

        text = text[: 12 * _MOST_TOKENS].encode(errors="replace").decode()
        with _native_call():
            ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            feed = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
            output = self._session.run(None, feed)[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / (np.linalg.norm(vector) or 1.0), dtype=np.float32)


_models: dict[str, Model] = {}
_failures: dict[str, str] = {}
_loading = threading.Lock()


def load_model(name: str) -> Model | None:
    """The model, or None for any reason that `model_problem` gives."""
    with _loading:
        if name and name not in _models and not model_problem(name) and (files := _files(name)):
            with _native_call():
                try:
                    _models[name] = Model(name, *files)
                except Exception as error:  # onnxruntime and tokenizers raise bare Exceptions.
                    _failures[name] = f"{files[0]} does not load: {error}"
        return _models.get(name)


def model_problem(name: str) -> Problem | None:
    """Why this model cannot be used, or None if it can. Cheap: nothing is loaded."""
    if not name:
        return Problem("`embedding_model` is empty.", level="note")
    if name in _failures:
        return Problem(_failures[name], "Delete or mend it, then run `memhub index`.", "warning")
    if not all(map(find_spec, _LIBRARIES)):
        return Problem("The libraries for embeddings are not installed.", _INSTALL, "note")
    if _files(name):
        return None
    if _is_folder(name):
        lack = f"The folder {name} lacks {_TOKENIZER} or model.onnx."
        return Problem(lack, "Correct `embedding_model` in memhub.json.", "warning")
    return Problem(f"The model {name} is not downloaded.", "Run `memhub index`.", "note")


def fetch_model(name: str) -> None:
    """Download a model into the Hugging Face cache, unless it is there, a folder or "".

    Nothing else in memhub downloads one. Raises `MemhubError` with the cure.
    """
    if not name or not (problem := model_problem(name)):
        return
    if _is_folder(name) or name in _failures:
        raise MemhubError(str(problem))
    if not all(map(find_spec, (*_LIBRARIES, "huggingface_hub"))):
        raise MemhubError(f"The libraries for embeddings are not installed. {_INSTALL}")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        hf_hub_download(name, _TOKENIZER, cache_dir=_cache())
        for weights in _WEIGHTS:
            try:
                hf_hub_download(name, weights, cache_dir=_cache())
                return
            except EntryNotFoundError as error:
                if isinstance(error, LocalEntryNotFoundError):
                    raise
        reason = "it has no ONNX weights"
    except Exception as error:  # Which HTTP library raises depends on huggingface_hub's version.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    raise MemhubError(
        f"The model {name} could not be downloaded: {reason}. Check the network and "
        "`embedding_model` in memhub.json, then run `memhub index`. Until then, keywords serve."
    )


def _is_folder(name: str) -> bool:
    return name.startswith(("~", ".")) or os.path.isabs(name) or os.path.isdir(name)


def _cache() -> Path:
    # As huggingface_hub finds it. Importing that to ask would cost more than loading the model.
    home = (
        os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"
    )
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    return Path(os.path.expandvars(cache or f"{home}/hub")).expanduser()


def _files(name: str) -> tuple[Path, Path] | None:
    """The model's folder and its weights."""
    folder = Path(os.path.expanduser(name))
    if not _is_folder(name):
        repository = _cache() / f"models--{name.replace('/', '--')}"
        try:
            folder = repository / "snapshots" / (repository / "refs/main").read_text().strip()
        except OSError:
            return None
    weights = next((folder / each for each in _WEIGHTS if os.path.isfile(folder / each)), None)
    return (folder, weights) if weights and os.path.isfile(folder / _TOKENIZER) else None


_calls = threading.Condition()
_running = 0
_exiting = False


@contextmanager
def _native_call() -> Iterator[None]:
    """A daemon thread that is inside onnxruntime when the interpreter ends aborts the process."""
    global _running
    with _calls:
        if _exiting:
            raise Exiting("The process is exiting.")
        _running += 1
    try:
        yield
    finally:
        with _calls:
            _running -= 1
            _calls.notify_all()


@atexit.register
def _finish_native_calls() -> None:
    global _exiting
    with _calls:
        _exiting = True
        _calls.wait_for(lambda: not _running, timeout=10)
