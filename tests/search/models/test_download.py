"""Downloading small invented models from a loopback server that answers as the model hub does."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memhub import MemhubError
from memhub.search import fetch_model, model_problem
from memhub.search.models.embedding import load_model

pytestmark = pytest.mark.libraries

onnx, np, tokenizers = map(pytest.importorskip, ("onnx", "numpy", "tokenizers"))
pytest.importorskip("onnxruntime")


class ModelHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        file = self.server.folder / name
        self.body = file.read_bytes() if file.is_file() else b""
        self.send_response(self.server.statuses.get(name, 200 if self.body else 404))
        if not (self.body or name in self.server.statuses):
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(self.body).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants, file_download

    with ThreadingHTTPServer(("127.0.0.1", 0), ModelHub) as server:
        server.folder, server.statuses = tmp_path / "published", {}
        server.model = f"invented/{tmp_path.name.strip('_')}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        # Older versions of huggingface_hub copy the template on import.
        for module in (constants, file_download):
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def publish(folder, inputs=("input_ids",), configs=None, **saving):
    """Write a model that looks each word up in a table."""
    make, kind = onnx.helper, onnx.TensorProto
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "lookup",
        [make.make_tensor_value_info(name, kind.INT64, [1, "n"]) for name in inputs],
        [make.make_tensor_value_info("tokens", kind.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.eye(32, dtype=np.float32), "table")],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=9)
    for name in ("onnx", "1_Pooling"):
        (folder / name).mkdir(parents=True)
    onnx.save(model, str(folder / "onnx/model.onnx"), **saving)
    words = tokenizers.models.WordLevel({"?": 0, "otter": 1}, unk_token="?")
    tokenizers.Tokenizer(words).save(str(folder / "tokenizer.json"))
    for name, config in (configs or {}).items():
        (folder / name).write_text(json.dumps(config))


@pytest.mark.parametrize("is_external", [False, True])
def test_a_model_is_downloaded_with_its_data(hub, is_external):
    pooling = {"1_Pooling/config.json": {"pooling_mode_mean_tokens": True, "include_prompt": True}}
    saving = {"save_as_external_data": is_external, "location": "model.onnx_data"}
    publish(hub.folder, configs=pooling, **saving)
    fetch_model(hub.model)
    assert load_model(hub.model).embed("otter").argmax() == 1


@pytest.mark.parametrize(
    ("published", "reason"),
    [
        ({"inputs": ("input_ids", "past_key_values.0.key")}, "decoder"),
        ({"configs": {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}}, "cls_token"),
        ({"configs": {"config_sentence_transformers.json": {"prompts": {"query": "q"}}}}, "prefix"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(hub, published, reason):
    publish(hub.folder, **published)
    with pytest.raises(MemhubError, match=reason):
        fetch_model(hub.model)
    assert reason in model_problem(hub.model).message


def test_a_family_that_needs_a_prefix_is_refused_before_any_download():
    with pytest.raises(MemhubError, match="intfloat/e5-small-v2 needs a prefix"):
        fetch_model("intfloat/e5-small-v2")


def test_a_model_without_onnx_weights_is_refused(hub):
    publish(hub.folder)
    (hub.folder / "onnx/model.onnx").unlink()
    with pytest.raises(MemhubError, match="no ONNX weights"):
        fetch_model(hub.model)


def test_a_model_is_downloaded_from_a_mirror_that_answers_a_bare_404(hub):
    publish(hub.folder)
    hub.statuses = dict.fromkeys(["1_Pooling/config.json", "onnx/model_quantized.onnx"], 404)
    fetch_model(hub.model)
    assert load_model(hub.model).embed("otter").argmax() == 1


def test_a_network_failure_is_not_taken_for_a_missing_file(hub):
    publish(hub.folder)
    hub.statuses["onnx/model_quantized.onnx"] = 403
    with pytest.raises(MemhubError, match=r"cannot be reached.*then run `memhub index`"):
        fetch_model(hub.model)
    assert "is not downloaded" in model_problem(hub.model).message
