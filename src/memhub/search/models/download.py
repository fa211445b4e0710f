"""Downloading an embedding model. Nothing else in memhub does, so a turn never waits for one."""

from importlib.util import find_spec

from memhub.api.errors import MemhubError
from memhub.search.models import files
from memhub.search.models.embedding import load_model


def fetch_model(name: str) -> None:
    """Download a model into the Hugging Face cache unless it is there, and check that it loads.

    Raises `MemhubError`, with the fix, if the model cannot be used. An empty name does nothing.
    """
    if not name:
        return
    # A warning is about the model itself, and a download would not help.
    if (problem := files.model_problem(name)) and problem.level != "warning":
        if not all(map(find_spec, (*files.LIBRARIES, "huggingface_hub"))):
            missing = "The libraries for embeddings are not installed."
            raise MemhubError(f"{missing} {files.INSTALL_HINT}")
        _download(name)
    if not load_model(name):
        raise MemhubError(str(files.model_problem(name)))


def _download(name: str) -> None:
    if not _fetch(name, files.TOKENIZER):
        raise _failure(name, f"it has no {files.TOKENIZER}")
    _fetch(name, files.POOLING)
    _fetch(name, files.PROMPTS)
    for weights in files.WEIGHTS:
        # The data comes first, so that an interrupted download does not look complete.
        _fetch(name, f"{weights}_data")
        if _fetch(name, weights):
            return
    raise _failure(name, "it has no ONNX weights")


def _fetch(name: str, file: str) -> bool:
    """Download one file, and return False if the model does not have it."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        hf_hub_download(name, file, cache_dir=files.cache_folder())
    except LocalEntryNotFoundError as error:
        # A mirror answers 404 without the header by which the library knows a missing file.
        if getattr(getattr(error.__cause__, "response", None), "status_code", 0) == 404:
            return False
        raise _failure(name, "the model hub cannot be reached") from error
    except EntryNotFoundError:
        return False
    except Exception as error:  # Which HTTP library raises depends on huggingface_hub's version.
        raise _failure(name, str(error).strip().partition("\n")[0].rstrip(".")) from error
    return True


def _failure(name: str, reason: str) -> MemhubError:
    return MemhubError(
        f"The model {name} could not be downloaded: {reason}. Check the network and "
        "`embedding_model` in memhub.json, then run `memhub index`. "
        "Until then, search is by keywords."
    )
