"""TF Serving's REST protocol: its paths, and the JSON of its requests and replies.

It follows Serving's `api_rest.md` and, where the two differ, `json_tensor.cc`, whose key for a
classification is `results`.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from bgru_caru.runtime.manifest import Manifest
from bgru_caru.server.refusals import Refusal, invalid
from bgru_caru.server.signatures import (
    CLASSIFY,
    DEFAULT,
    EXPLAIN,
    Columns,
    Output,
    check_count,
    outputs_of,
)

_MODEL = r"(?ia)/v1/models/([^/:]+)(?:/versions/(\d{1,18})|/labels/([^/:]+))?"
_PATHS = {
    "POST": re.compile(rf"{_MODEL}:(predict|classify|regress)"),
    "GET": re.compile(rf"{_MODEL}(?:/(metadata))?"),
}
_DTYPES = {str: "DT_STRING", float: "DT_FLOAT", bool: "DT_BOOL", int: "DT_INT32"}


class Target(NamedTuple):
    model: str
    version: int | None
    action: str  # predict, classify, regress, metadata or status


class Call(NamedTuple):
    """A request that has been read. `reply` lays the outputs out as it asked."""

    signature: str
    texts: list[str]
    reply: Callable[[Columns], object]


class Binary(Struct, forbid_unknown_fields=True):
    """A text's bytes."""

    b64: bytes


class Instance(Struct, forbid_unknown_fields=True):
    """It has one of the two."""

    text: str | Binary | UnsetType = UNSET
    b64: bytes | UnsetType = UNSET


class Inputs(Struct):
    text: list[str | Binary]


class PredictRequest(Struct):
    """It has either `instances`, for a reply in rows, or `inputs`, for one in columns."""

    signature_name: str = DEFAULT
    instances: Annotated[list[str | Instance], Meta(min_length=1)] | UnsetType = UNSET
    inputs: list[str | Binary] | Inputs | UnsetType = UNSET


class Example(Struct):
    """Other features are ignored."""

    text: (
        str | Binary | Annotated[list[str | Binary], Meta(min_length=1, max_length=1)] | UnsetType
    ) = UNSET


class ClassifyRequest(Struct):
    """`signature_name` must be `classify`. An example with no text has the context's."""

    examples: Annotated[list[Example], Meta(min_length=1)]
    signature_name: str = DEFAULT
    context: Example | UnsetType = UNSET


@functools.lru_cache(64)
def read_path(method: str, raw_path: str) -> Target:
    if not (method in _PATHS and (match := _PATHS[method].fullmatch(raw_path))):
        raise invalid(f"Malformed request: {method} {raw_path:.200}")
    model, version, label, action = match.groups()
    if label is not None:
        raise invalid(f"Unrecognized servable version label: {unquote(label):.200}")
    return Target(unquote(model), int(version) if version else None, (action or "status").lower())


def read_call(action: str, body: bytes) -> Call:
    if action == "regress":
        raise invalid("The model has no regression signature. Use :predict or :classify.")
    return _read_predict(body) if action == "predict" else _read_classify(body)


def read_json[Body](body: bytes, kind: type[Body]) -> Body:
    try:
        # Serving passes on bytes that aren't UTF-8, and the graph replaces them.
        valid = body if body.isascii() else body.decode(errors="replace")
        return msgspec.json.decode(valid, type=kind)
    except msgspec.ValidationError as error:
        raise invalid(f"The request isn't formatted correctly: {error!s:.300}") from error
    except msgspec.DecodeError as error:
        raise invalid(f"JSON Parse error: {error}") from error
    except RecursionError as error:
        raise invalid("JSON Parse error: it is nested too deeply.") from error


def not_loaded(target: Target) -> Refusal:
    """In Serving's words, which clients match."""
    model, version, action = target
    if action == "status":
        which = "any versions" if version is None else f"version {version}"
        return Refusal(HTTPStatus.NOT_FOUND, f"Could not find {which} of model {model}")
    request = f"Latest({model})" if version is None else f"Specific({model}, {version})"
    return Refusal(HTTPStatus.NOT_FOUND, f"Servable not found for request: {request}")


def status(target: Target, serving: int, ended: Mapping[int, str]) -> object:
    """`ended` has the versions that were served or tried, with the error of any that failed."""
    errors = {**ended, serving: ""}
    if target.version is not None and target.version not in errors:
        raise not_loaded(target)
    return {
        "model_version_status": [
            {
                "version": str(number),
                "state": "AVAILABLE" if number == serving else "END",
                "status": {"error_code": "UNKNOWN" if error else "OK", "error_message": error},
            }
            for number, error in sorted(errors.items(), reverse=True)
            if target.version in (None, number)
        ]
    }


def metadata(model: str, version: int, manifest: Manifest) -> object:
    sizes = {None: [-1], "labels": [-1, len(manifest.labels)], "tokens": [-1, -1]}

    def tensors(signature: str, outputs: Mapping[str, Output]) -> dict[str, Any]:
        return {
            name: {
                "dtype": _DTYPES[output.kind],
                "tensor_shape": {
                    "dim": [{"size": str(size), "name": ""} for size in sizes[output.width]],
                    "unknown_rank": False,
                },
                "name": f"{signature}_{name}:0",
            }
            for name, output in outputs.items()
        }

    signatures = {
        name: {
            "inputs": tensors(
                name, {"inputs" if name == CLASSIFY else "text": Output(str, None, "")}
            ),
            "outputs": tensors(name, outputs),
            "method_name": f"tensorflow/serving/{'classify' if name == CLASSIFY else 'predict'}",
            "defaults": {},
        }
        for name, outputs in outputs_of(manifest).items()
    }
    return {
        "model_spec": {"name": model, "signature_name": "", "version": str(version)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def _read_predict(body: bytes) -> Call:
    request = read_json(body, PredictRequest)
    signature, instances, inputs = (
        request.signature_name or DEFAULT,
        request.instances,
        request.inputs,
    )
    if signature == CLASSIFY:
        raise invalid('Send requests for the signature "classify" to :classify.')
    if signature not in (DEFAULT, EXPLAIN):
        raise invalid(f'Serving signature name: "{signature:.200}" not found in signature def')
    if instances is not UNSET and inputs is not UNSET:
        raise invalid("Expecting only one of 'inputs' or 'instances' keys to exist")
    if instances is not UNSET:
        return Call(signature, _texts(instances), _in_rows)
    if inputs is UNSET:
        raise invalid("Missing 'inputs' or 'instances' key")
    values = inputs.text if isinstance(inputs, Inputs) else inputs
    return Call(signature, _texts(values), lambda columns: {"outputs": columns})


def _read_classify(body: bytes) -> Call:
    request = read_json(body, ClassifyRequest)
    if request.signature_name != CLASSIFY:
        raise invalid('Expected a classification signature. Add "signature_name": "classify".')
    shared = UNSET if request.context is UNSET else request.context.text
    values = [shared if each.text is UNSET else each.text for each in request.examples]
    return Call(CLASSIFY, _texts(values), _as_results)


def _texts(values: Sequence[object]) -> list[str]:
    check_count(len(values))
    return list(map(_text, values))


def _text(value: object) -> str:
    match value:
        case str():
            return value
        case Binary(b64=data) | Instance(text=UnsetType(), b64=bytes(data)):
            return data.decode(errors="replace")
        case Instance(text=inner, b64=UnsetType()) | [inner]:
            return _text(inner)
    raise invalid("Each instance or example must have one text, under the key 'text'.")


def _in_rows(columns: Columns) -> object:
    rows = zip(*columns.values(), strict=True)
    return {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]}


def _as_results(columns: Columns) -> object:
    rows = zip(columns["classes"], columns["scores"], strict=True)
    return {"results": [list(zip(*row, strict=True)) for row in rows]}
