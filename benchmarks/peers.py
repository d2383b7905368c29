"""The peers. Each function sets one up, and returns one round of its work.

They get ready ids, in batches sorted by length beforehand, and neither is timed.
"""

import io
import math
import warnings
from typing import Any

import torch

from benchmarks.timing import Round
from benchmarks.torch_models import BGRU, DocumentModel
from benchmarks.workload import Workload


def torch_train(work: Workload) -> Round:
    model, batches = _torch_model(work)
    targets = [torch.from_numpy(work.targets[rows]).long() for rows in work.sorted_batches()]
    table, *dense = model.parameters()
    optimizer = torch.optim.Adadelta(dense, rho=0.95, foreach=True)
    averages = torch.zeros(2, *table.shape)

    def step(inputs: Any, target: torch.Tensor) -> None:
        model.zero_grad()
        torch.nn.functional.cross_entropy(model(*inputs), target).backward()
        with torch.no_grad():
            sparse = table.grad.coalesce()
            rows, gradient = sparse.indices()[0], sparse.values()
            gradients = [gradient, *(weight.grad for weight in dense)]
            norm = torch.nn.utils.get_total_norm(gradients)
            if norm > work.settings.clip_norm:
                torch._foreach_mul_(gradients, work.settings.clip_norm / norm)
            optimizer.step()
            # PyTorch's Adadelta takes no sparse gradient.
            squares, deltas = (each.index_select(0, rows) for each in averages)
            squares.lerp_(gradient * gradient, 0.05)
            delta = ((deltas + 1e-6) / (squares + 1e-6)).sqrt_().mul_(gradient)
            averages[0].index_copy_(0, rows, squares)
            averages[1].index_copy_(0, rows, deltas.lerp_(delta * delta, 0.05))
            table.index_add_(0, rows, delta, alpha=-1)

    return lambda: list(map(step, batches, targets, strict=True))


def torch_predict(most_tokens: int, work: Workload) -> Round:
    model, batches = _torch_model(work, most_tokens)
    model.eval()
    return torch.inference_mode()(lambda: [model(*each).softmax(1).numpy() for each in batches])


def onnx_predict(most_tokens: int, work: Workload) -> Round:
    import onnxruntime

    model, batches = _torch_model(work, most_tokens)
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        axes = {"ids": {0: "time", 1: "batch"}}
        names = ["ids"]
        torch.onnx.export(
            model.eval(), batches[0], file, input_names=names, dynamic_axes=axes, dynamo=False
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    feeds = [{"ids": ids.numpy()} for (ids,) in batches]
    return lambda: [session.run(None, feed) for feed in feeds]


def distilbert(precision: str, share: float, work: Workload) -> Round:
    """It is slow, so it labels only a share of the texts."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = "distilbert/distilbert-base-uncased"
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name).eval()
    if precision == "int8":
        with warnings.catch_warnings(action="ignore"):
            model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    else:
        model = model.to(getattr(torch, precision))
    texts = work.texts[: round(share * len(work.texts))]
    texts, size = sorted(texts, key=lambda text: len(tokenizer.tokenize(text))), 16
    batches = [
        tokenizer(texts[start : start + size], padding=True, truncation=True, return_tensors="pt")
        for start in range(0, len(texts), size)
    ]
    return torch.inference_mode()(lambda: [model(**batch) for batch in batches])


def _torch_model(
    work: Workload, most_tokens: float = math.inf
) -> tuple[Any, list[tuple[torch.Tensor, ...]]]:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # as TensorFlow does
    model = DocumentModel(work) if work.settings.reads_sentences else BGRU(work)
    return model, [model.inputs(work, rows) for rows in work.sorted_batches(most_tokens)]
