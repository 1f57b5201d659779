"""Builds an ONNX graph by calling its operators, with matrices that stay in their file."""

import importlib.util
import os
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dragoman_models.engines.packed.weights import Unsupported, Weights

# Unless this is set before the import, ONNX Runtime reports to its makers over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # type: ignore[import-untyped]

Value = str
"""The name of a tensor in the graph."""
Program = Callable[..., list[NDArray[Any]]]
"""Takes the graph's inputs in their order. It releases the GIL, and any threads may share it."""

_DOMAINS = dict.fromkeys(("FusedMatMul", "MatMulIntegerToFloat", "QuickGelu"), "com.microsoft")
_TYPE_CODES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}


def _import_schema() -> Any:
    """ONNX's protocol buffers without the rest of its package, which takes 0.7 s to import."""
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("No module named 'onnx.onnx_ml_pb2'")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_schema = _import_schema()


class Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        operators = [{"domain": "", "version": 20}, {"domain": "com.microsoft", "version": 1}]
        self._model = _schema.ModelProto(ir_version=9, opset_import=operators, graph={"name": "_"})
        self._graph = self._model.graph
        self._zeros: dict[np.uint8, Value] = {}  # [rows] each

    def input(self, kind: str = "float32") -> Value:
        name = f"input{len(self._graph.input)}"
        self._graph.input.add(name=name, type={"tensor_type": {"elem_type": _TYPE_CODES[kind]}})
        return name

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        return self.several(operator, 1, *operands, **attributes)[0]

    def several(self, operator: str, count: int, *operands: Any, **attributes: Any) -> list[Value]:
        """An operand is a value, or else a constant."""
        outputs = [f"node{len(self._graph.node)}.{index}" for index in range(count)]
        self._graph.node.add(
            op_type=operator,
            domain=_DOMAINS.get(operator),
            input=[one if isinstance(one, Value) else self._constant(one) for one in operands],
            output=outputs,
            attribute=[_attribute(*attribute) for attribute in attributes.items()],
        )
        return outputs

    def linear(
        self, name: str, rows: Value, rectified: bool = False, only: NDArray[np.intp] | None = None
    ) -> Value:
        """[rows, in] -> [rows, out], or `only` some outputs. `rectified` puts a ReLU first."""
        weight, kept = f"{name}/weight", slice(None) if only is None else only
        matrix = self._matrix(weight)
        matrix = self("Transpose", matrix if only is None else self("Gather", matrix, only))
        if self.weights.locate(weight).type == "int8":
            product = self._rounded(rows, matrix, self.weights.scales(weight)[kept], rectified)
        else:
            product = self("MatMul", self("Relu", rows) if rectified else rows, matrix)
        if f"{name}/bias" in self.weights:
            return self("Add", product, self.weights.floats(f"{name}/bias")[kept])
        return product

    def _rounded(
        self, rows: Value, matrix: Value, scales: NDArray[np.float32], rectified: bool
    ) -> Value:
        """The product in int8. Each row has its own scale, so that no sentence affects another."""
        # Rounding to 0..255 from a zero of 0 cuts off what is negative, so the ReLU is free.
        levels, zero = (255, np.uint8(0)) if rectified else (127, np.uint8(128))
        largest = self("ReduceMax", rows if rectified else self("Abs", rows), [1])
        largest = self("Max", largest, np.float32(1e-20))
        steps = self("Reshape", self("Div", largest, np.float32(levels)), [-1])
        if zero not in self._zeros:
            self._zeros[zero] = self("Expand", zero, self("Shape", steps))
        rounded = self("QuantizeLinear", rows, steps, self._zeros[zero], axis=0)
        return self("MatMulIntegerToFloat", rounded, matrix, largest, 1 / (levels * scales), zero)

    def compile(self, outputs: Sequence[Value]) -> Program:
        """Here the matrices are read, and packed for this processor's kernels."""
        for output in outputs:
            self._graph.output.add(name=output)
        try:
            session = onnxruntime.InferenceSession(
                self._model.SerializeToString(),
                self._options(),
                ["CPUExecutionProvider"],
                enable_fallback=False,
            )
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            raise Unsupported(str(error)) from error
        names = [value.name for value in self._graph.input]
        return lambda *inputs: session.run(outputs, dict(zip(names, inputs, strict=True)))

    def _options(self) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        # An arena would keep the memory of the largest batch for ever.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4  # Errors are raised, and need not be printed too.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self.weights.path.parent)
        )
        return options

    def _constant(self, values: Any) -> Value:
        name, array = f"constant{len(self._graph.initializer)}", np.asarray(values)
        kind = _TYPE_CODES[array.dtype.name]
        self._graph.initializer.add(
            name=name, dims=array.shape, data_type=kind, raw_data=array.tobytes()
        )
        return name

    def _matrix(self, name: str) -> Value:
        shape, kind, offset = self.weights.locate(name)
        if kind not in _TYPE_CODES:
            raise Unsupported(f"{name} is stored in {kind}")
        length = np.prod(shape) * np.dtype(kind).itemsize
        place = {"location": self.weights.path.name, "offset": offset, "length": length}
        self._graph.initializer.add(
            name=name,
            dims=shape,
            data_type=_TYPE_CODES[kind],
            data_location="EXTERNAL",
            external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
        )
        return name


def _attribute(name: str, value: int | float | str | list[int]) -> dict[str, object]:
    if isinstance(value, str):
        return {"name": name, "type": "STRING", "s": value.encode()}
    kind, field = {int: ("INT", "i"), float: ("FLOAT", "f"), list: ("INTS", "ints")}[type(value)]
    return {"name": name, "type": kind, field: value}
