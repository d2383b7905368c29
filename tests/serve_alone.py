"""Answers texts from a SavedModel with TensorFlow alone, through a session as TF Serving does.

Usage: serve_alone.py VERSION TEXTS.json, the texts in hexadecimal. It prints JSON.
"""

import json
import sys
from pathlib import Path

import tensorflow as tf

texts = [bytes.fromhex(text) for text in json.loads(Path(sys.argv[2]).read_text())]
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = meta_graph.signature_def["serving_default"]
    outputs = {name: output.name for name, output in signature.outputs.items()}

    def answer(batch):
        results = session.run(outputs, {signature.inputs["text"].name: batch})
        return {name: result.tolist() for name, result in results.items()}

    answers = {"batch": answer(texts), "alone": [answer([text]) for text in texts]}
assert "bgru_caru" not in sys.modules
print(json.dumps(answers, default=bytes.decode))
