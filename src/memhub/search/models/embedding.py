"""Running an embedding model. A process loads each model once, from disk."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from memhub.api.errors import MemhubError
from memhub.search.models.files import TOKENIZER, load_failures, model_files, model_problem

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MOST_TOKENS = 256
_CACHED_TEXTS = 512
_ENCODER_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}


class Exiting(MemhubError):
    """The interpreter is shutting down, so the model takes no more work."""


class Model:
    """An ONNX encoder with its tokenizer."""

    def __init__(self, name: str, folder: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core for each text. `Index.embed` runs several texts side by side instead.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        if extra := set(self._inputs) - _ENCODER_INPUTS:
            raise MemhubError(f"it takes `{min(extra)}`, so it is a decoder, not an encoder")
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._cached = lru_cache(_CACHED_TEXTS)(self.embed)
        self._asking = threading.Lock()

    def embed_once(self, text: str) -> "NDArray[np.float32]":
        """Return the text's vector from a cache, since several plugins embed each message."""
        with self._asking:
            return self._cached(text)

    def embed(self, text: str) -> "NDArray[np.float32]":
        """Return the text's unit vector.

        Texts are not batched, because a quantised model's result would depend on the batch.
        """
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
_loading = threading.Lock()


def load_model(name: str) -> Model | None:
    """Return the loaded model, or None if it cannot be used. `model_problem` then says why."""
    with _loading:
        if (
            name
            and name not in _models
            and not model_problem(name)
            and (files := model_files(name))
        ):
            with _native_call():
                try:
                    _models[name] = Model(name, *files)
                except Exception as error:  # onnxruntime and tokenizers raise bare Exceptions.
                    load_failures[name] = f"The model in {files[0]} does not load: {error}."
        return _models.get(name)


_calls = threading.Condition()
_running = 0
_exiting = False


@contextmanager
def _native_call() -> Iterator[None]:
    """Make the interpreter's exit wait for the block.

    A daemon thread that is inside onnxruntime when the interpreter ends aborts the process.
    """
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
