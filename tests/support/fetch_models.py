"""Download the embedding models that the tests and benchmarks use."""

from pathlib import Path

from memhub import MemhubError
from memhub.search import fetch_model
from memhub.search.models.files import ENGLISH_MODEL, MULTILINGUAL_MODEL


def convert(model):
    """Some mirrors of the model hub leave out a model's ONNX files, so make one from the rest."""
    from huggingface_hub import hf_hub_download

    from convert_bert import convert_bert

    config, weights, _ = (
        Path(hf_hub_download(model, name))
        for name in ("config.json", "model.safetensors", "tokenizer.json")
    )
    convert_bert(config, weights, config.with_name("model.onnx"))


if __name__ == "__main__":
    fetch_model(ENGLISH_MODEL)
    try:
        fetch_model(MULTILINGUAL_MODEL)
    except MemhubError:
        convert(MULTILINGUAL_MODEL)
