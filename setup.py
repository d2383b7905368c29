from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
# All that answering needs. `lite/setup.py` builds the distribution that has no more.
LIGHT = [
    "absl-py>=2",
    "aiohttp>=3.14.5,<4",  # We subclass its RequestHandler.
    "cityhash>=0.4.8,<1",  # for its farmhash, with which TensorFlow hashes a word
    "filelock>=3.13",
    "google-re2>=1.1.20240702",
    "jinja2>=3.1",
    "msgspec>=0.19,<1",
    "numpy>=1.26",
    "onnxruntime>=1.32,<2",
    "openpyxl>=3.1,<3.2",  # We use internals of this and of xlsxwriter.
    "platformdirs>=4",
    "prometheus-client>=0.21",
    "python-dateutil>=2.9",
    "tqdm>=4.66",
    "uvloop>=0.21; sys_platform != 'win32'",
    "wcwidth>=0.3",
    "xlsxwriter>=3.3.8,<4",
]
PARQUET, SKLEARN = ["pyarrow>=15"], ["scikit-learn>=1.6,<2"]
SPARK = ["pyspark>=4.1,<5", "pyarrow>=18"]
# gensim isn't here, because pip can't build its release for this Python. `install-gensim` does.
TRAINING = [
    "tensorflow>=2.22,<2.23",
    "keras>=3.16,<4",
    "huggingface_hub>=0.34,<3",
    "importlib_resources>=6",  # TensorFlow Datasets imports it without declaring it
    "matplotlib>=3.8",
    "ml_dtypes>=0.5.1",
    "numpy<2.6",  # TensorFlow fails to import under 2.6
    "onnx>=1.19,<2",
    "safetensors>=0.5",
    "scipy>=1.11",
    "tensorboard>=2.22",
    "tensorflow-datasets>=4.9.10,<5",
    "tensorflow-serving-api>=2.22,<3",
    "tokenizers>=0.21,<1",  # 1.0 has another API, and transformers can't be installed beside it
]
TEACHER = ["torch>=2.10", "transformers>=5,<6"]
# TensorFlow is built for CUDA 12, and PyPI's PyTorch from 2.11 on for CUDA 13. The two stacks write
# the same files. PyTorch needs the cuda-bindings of its own stack, so a cap on those keeps pip
# from installing both, without forcing PyTorch on anyone.
GPU = ["tensorflow[and-cuda]", "cuda-bindings>=12,<13"]

PEERS = [
    "cleanlab>=2.9",
    "fastapi",
    "fasttext>=0.9.3",
    "httptools",
    "model2vec>=0.13,<0.14",
    "psutil>=5",
    "setfit>=1.2,<2",
    "skeletoken>=0.6,<0.7",  # model2vec's own `distill` extra would hold transformers back
    "uvicorn",
]
DEVELOPMENT = [
    "ipykernel>=6",
    "jsonschema>=4.18",
    "mypy>=2,<3",
    "nbclient>=0.10",
    "pandas>=2",
    "psutil>=5",
    "pytest>=8",
    "pytest-xdist>=3.5",
    "ruff>=0.17,<0.18",
    "selenium>=4.20",
    "setuptools>=77",
]

# What the two distributions have in common.
PACKAGE = {
    "long_description": (ROOT / "README.md").read_text("utf-8"),
    "long_description_content_type": "text/markdown",
    "license": "MIT",
    "packages": find_packages(ROOT, include=["bgru_caru", "bgru_caru.*"]),
    "package_data": {
        "bgru_caru": ["py.typed"],
        "bgru_caru.datasets": ["sample.tsv"],
        "bgru_caru.pretrained": ["english.npz"],
        "bgru_caru.reports": ["templates/*.html"],
        "bgru_caru.server": ["page/*"],
    },
    "entry_points": {"console_scripts": ["bgru-caru = bgru_caru.cli:main"]},
    "python_requires": ">=3.14,<3.15",
    "classifiers": [
        "Operating System :: POSIX :: Linux",
        "Programming Language :: Python :: 3.14",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
        "Typing :: Typed",
    ],
}

if __name__ == "__main__":
    setup(
        name="bgru-caru",
        description="Small recurrent text classifiers that ship as a TensorFlow SavedModel",
        install_requires=[*LIGHT, *PARQUET, *SKLEARN, *TRAINING],
        extras_require={
            "gpu": [f"{each}; sys_platform == 'linux'" for each in GPU],
            "teacher": TEACHER,
            "benchmarks": [*TEACHER, *PEERS],
            "spark": SPARK,
            "dev": DEVELOPMENT,
        },
        **PACKAGE,
    )
