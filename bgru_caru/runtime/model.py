"""A trained model as data, and the files that hold it beside a SavedModel's graph.

The weights are stored once, in the SavedModel's own file. An index says where in it each lies.
"""

import dataclasses
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec
import numpy as np

from bgru_caru.runtime import compact
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.novelty import STRANGENESS
from bgru_caru.runtime.text_rules import TextRules
from bgru_caru.runtime.versions import METADATA, inside, read_json, read_manifest, reading

VOCABULARY = METADATA.with_name("vocabulary.json")
RULES = METADATA.with_name("text_rules.json")
INDEX = METADATA.with_name("index.json")
GRAPHS = METADATA.with_name("onnx")
VARIABLES = Path("variables", "variables.data-00000-of-00001")


@dataclass(frozen=True)
class _Array:
    """Little-endian and in row order, as TensorFlow writes it."""

    dtype: Literal["float32", "int32", "uint8"]
    shape: list[int]
    offset: int
    crc32: int


@dataclass(frozen=True)
class _Index:
    """A compact matrix has `codes` and `scales`, and any other weight its `values`."""

    shapes: dict[str, list[int]]
    arrays: dict[str, dict[str, _Array]]
    graphs: dict[str, int]  # each one's CRC-32


@dataclass
class Model:
    """`graphs` are the network's, in ONNX, and hold none of its `weights`."""

    manifest: Manifest
    rules: TextRules
    words: list[str]
    weights: dict[str, np.ndarray]
    graphs: dict[str, bytes]

    def __post_init__(self) -> None:
        sizes = len(self.weights[compact.EMBEDDINGS]), len(self.weights["logits-bias"])
        if sizes != (len(self.words), len(self.manifest.labels)):
            raise ValueError("its weights are for other words or labels")
        if self.manifest.calibration.novelty and self.weights[STRANGENESS].shape != sizes[:1]:
            raise ValueError("its measure of novelty is for other words")

    @classmethod
    def read(cls, version: Path) -> Model:
        """Of today's format. The SavedModel's graph is a program, and isn't read."""
        manifest = read_manifest(version)
        with reading(version), inside(version, VARIABLES).open("rb") as file:
            index = msgspec.convert(read_json(version, INDEX), _Index)
            weights = {}
            for name, parts in index.arrays.items():
                own = {part: _read_array(file, array) for part, array in parts.items()}
                coded = "values" not in own
                weights[name] = (
                    compact.decode(name, index.shapes[name][1], **own) if coded else own["values"]
                )
            graphs = {
                name: _checked(inside(version, GRAPHS / f"{name}.onnx").read_bytes(), crc32)
                for name, crc32 in index.graphs.items()
            }
            words = msgspec.convert(read_json(version, VOCABULARY), list[str])
            return cls(
                manifest, TextRules.from_json(read_json(version, RULES)), words, weights, graphs
            )

    def write_beside(self, version: Path) -> None:
        """Adds the rest to a SavedModel whose variables are `stored_arrays`."""
        data = (version / VARIABLES).read_bytes()

        def located(array: Any) -> _Array:
            own = array.tobytes()
            return _Array(array.dtype.name, list(array.shape), data.index(own), zlib.crc32(own))

        index = _Index(
            {name: list(weight.shape) for name, weight in self.weights.items()},
            {
                name: {part: located(array) for part, array in parts.items()}
                for name, parts in self.stored_arrays().items()
            },
            {name: zlib.crc32(graph) for name, graph in self.graphs.items()},
        )
        (version / GRAPHS).mkdir(parents=True)
        for name, graph in self.graphs.items():
            (version / GRAPHS / f"{name}.onnx").write_bytes(graph)
        (version / INDEX).write_text(json.dumps(dataclasses.asdict(index)))
        (version / RULES).write_text(json.dumps(self.rules.to_json()))
        (version / VOCABULARY).write_text(json.dumps(self.words))
        (version / METADATA).write_text(
            json.dumps(self.manifest.to_json(), indent=2, sort_keys=True)
        )

    def stored_arrays(self) -> dict[str, dict[str, np.ndarray]]:
        return {
            name: compact.encode(name, weight)
            if self.manifest.compact and compact.is_compacted(weight.shape)
            else {"values": weight}
            for name, weight in self.weights.items()
        }

    def note(self, **facts: Any) -> None:
        """Adds to the manifest what changes no answer, such as scores."""
        self.manifest = dataclasses.replace(self.manifest, **facts)

    def compacted(self) -> Model:
        manifest = dataclasses.replace(self.manifest, compact=True)
        return dataclasses.replace(self, manifest=manifest, weights=compact.rounded(self.weights))

    def to_plain(self) -> dict[str, Any]:
        """For a pickle, which then names no class of ours."""
        return vars(self) | {"manifest": self.manifest.to_json(), "rules": self.rules.to_json()}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Model:
        manifest, rules = Manifest.from_json(plain["manifest"]), TextRules.from_json(plain["rules"])
        return cls(manifest, rules, plain["words"], plain["weights"], plain["graphs"])


def _read_array(file: BinaryIO, stored: _Array) -> np.ndarray:
    size = math.prod(stored.shape) * np.dtype(stored.dtype).itemsize
    if not 0 <= stored.offset <= file.seek(0, 2) - size:
        raise ValueError("its weights are cut short")
    file.seek(stored.offset)
    return _checked(np.fromfile(file, stored.dtype, math.prod(stored.shape)), stored.crc32).reshape(
        stored.shape
    )


def _checked(data: Any, crc32: int) -> Any:
    if zlib.crc32(data) != crc32:
        raise ValueError("a checksum is wrong")
    return data
