"""Download the embedding models that the tests use."""

from memhub.search import fetch_model

MODELS = ["Xenova/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]

if __name__ == "__main__":
    for model in MODELS:
        fetch_model(model)
