"""`denial-guard eval` against a real local server: llama.cpp on one thread, with a very small instruct model.

Needs `llama-server` on PATH (conda-forge's llama.cpp), and downloads 270 MB from Hugging Face. Arguments go to `eval`.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import gguf
import ml_dtypes  # noqa: F401 (it gives numpy the type bfloat16)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS = 250


def convert(folder, target):
    """The publisher has no GGUF file, and llama.cpp's own converter needs torch."""
    config = json.loads((folder / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the two halves of each rotary head
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), weights.astype("f2" if weights.ndim == 2 else "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


@contextmanager
def serving(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t 1 -np 1 -c 4096 -n {MOST_TOKENS} --temp 0 --log-disable"
    with subprocess.Popen(["llama-server", "-m", model, *options.split()], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_ready(port):
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(port):
    with suppress(URLError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health"):
        return True
    return False


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.gguf")
        convert(Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])), model)
        with serving(model) as url:
            flags = f"--reviewer {MODEL} --reviewer-url {url} --reviewer-timeout 300 --concurrency 1 --limit 10"
            subprocess.run([sys.executable, "-m", "denial_guard", "eval", *flags.split(), *sys.argv[1:]], check=True)
