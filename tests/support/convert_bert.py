"""Converts a BERT model from safetensors to an ONNX graph with 8-bit weights."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import load_file


def convert_bert(config_file: Path, weights_file: Path, target: Path) -> None:
    """Write a graph from one text's `input_ids` to its token vectors."""
    config = json.loads(config_file.read_bytes())
    assert (config["model_type"], config["hidden_act"]) == ("bert", "gelu")
    weights = {key.removeprefix("bert."): each for key, each in load_file(weights_file).items()}
    graph = _Graph(weights, config)
    hidden = graph.embeddings()
    for number in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{number}")
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    output = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [ids], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    partial = target.with_suffix(f".{os.getpid()}.onnx")
    save(model, partial)
    partial.replace(target)


class _Graph:
    def __init__(self, weights: dict[str, Any], config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any, kind: Any = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def quantised(self, matrix: Any, axis: int, largest: int) -> tuple[str, str]:
        """The matrix as bytes, and the scale of each row or column."""
        scale = np.abs(matrix).max(axis=axis).astype(np.float32).clip(min=1e-8) / largest
        rounded = (matrix / np.expand_dims(scale, axis)).round()
        return self.constant(rounded, np.int8), self.constant(scale)

    def embeddings(self) -> str:
        table, scales = self.quantised(self.weights["embeddings.word_embeddings.weight"], 1, 127)
        words = self.op("Cast", self.op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        scale = self.op("Gather", scales, "input_ids")
        words = self.op("Mul", words, self.op("Unsqueeze", scale, self.constant([2], np.int64)))
        positions = self.constant(
            self.weights["embeddings.position_embeddings.weight"]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
        )
        length = self.op("Shape", "input_ids", start=1)
        positions = self.op("Slice", positions, self.constant([0], np.int64), length)
        return self.normalised(self.op("Add", words, positions), "embeddings")

    def linear(self, value: str, name: str) -> str:
        # Seven bits, because processors without VNNI overflow on eight.
        matrix, scales = self.quantised(self.weights[f"{name}.weight"].T, 0, 63)
        rounded, scale, zero = (f"n{len(self.nodes)}{part}" for part in "qsz")
        self.nodes.append(
            helper.make_node("DynamicQuantizeLinear", [value], [rounded, scale, zero])
        )
        product = self.op("MatMulInteger", rounded, matrix, zero)
        product = self.op("Cast", product, to=TensorProto.FLOAT)
        product = self.op("Mul", product, self.op("Mul", scale, scales))
        return self.op("Add", product, self.constant(self.weights[f"{name}.bias"]))

    def normalised(self, value: str, name: str) -> str:
        parts = (
            self.constant(self.weights[f"{name}.LayerNorm.{key}"]) for key in ("weight", "bias")
        )
        return self.op("LayerNormalization", value, *parts, epsilon=self.config["layer_norm_eps"])

    def layer(self, hidden: str, name: str) -> str:
        heads, width = self.config["num_attention_heads"], self.config["hidden_size"]

        def by_head(part: str, order: list[int]) -> str:
            shape = self.constant([1, -1, heads, width // heads], np.int64)
            projected = self.linear(hidden, f"{name}.attention.self.{part}")
            return self.op("Transpose", self.op("Reshape", projected, shape), perm=order)

        def output(value: str, residual: str, part: str) -> str:
            return self.normalised(
                self.op("Add", self.linear(value, f"{part}.dense"), residual), part
            )

        scores = self.op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self.op("Softmax", self.op("Mul", scores, self.constant((width // heads) ** -0.5)))
        mixed = self.op("MatMul", scores, by_head("value", [0, 2, 1, 3]))
        mixed = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, self.constant([1, -1, width], np.int64))
        attended = output(mixed, hidden, f"{name}.attention.output")
        expanded = self.op("Gelu", self.linear(attended, f"{name}.intermediate.dense"))
        return output(expanded, attended, f"{name}.output")
