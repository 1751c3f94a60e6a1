"""GGUF files have llama-quantize's types and bytes, for all of its mixes and options."""

import filecmp
import json
import re
import struct
import tempfile
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

from gguf_models import GRID_MIXES, MIXES, finish, run

# The architecture, layers, heads that share values, experts, length of rows, and whether the
# embeddings are the output too.
MODELS = [
    ("llama", 17, 1, 0, 256, False),
    ("llama", 17, 4, 8, 256, True),
    ("qwen2moe", 9, 2, 4, 256, False),
    ("falcon", 17, 8, 0, 256, False),
    ("llama", 80, 8, 0, 256, False),
    ("qwen2", 80, 1, 0, 256, True),
    ("llama", 9, 4, 0, 96, False),
]
# Importance changes the types of these, which also work without it.
CHANGED_BY_IMPORTANCE = "Q4_0 Q5_0 IQ4_NL IQ4_XS".split()
OPTIONS = [
    "--pure",
    "--leave-output-tensor",
    "--output-tensor-type q8_0 --token-embedding-type Q5_1",
    r"--tensor-type blk\.[0-3]\.attn_V=q8_0 --tensor-type down=q5_k",
    "--imatrix u.dat",
    "--imatrix u.gguf --include-weights ffn",
    "--imatrix u.gguf --exclude-weights attn --override-kv a=int:3 --override-kv b=bool:true",
    # After a gap, llama-quantize 9222 gives the renumbered layers the values of their new numbers.
    "--imatrix u.gguf --prune-layers 15,16",
]


def write_model(folder, architecture, layers, sharing, experts, columns, is_tied):
    """Writes in.gguf, and its importance in both formats."""
    random = np.random.default_rng(layers)
    writer = gguf.GGUFWriter(folder / "in.gguf", architecture)
    writer.add_block_count(layers)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(64)
    writer.add_embedding_length(columns)
    writer.add_feed_forward_length(columns)
    writer.add_head_count(8)
    writer.add_head_count_kv(8 // sharing)
    writer.add_layer_norm_eps(1e-5)
    writer.add_layer_norm_rms_eps(1e-5)
    parts = ["attn_qkv"] if architecture == "falcon" else ["attn_q", "attn_k", "attn_v"]
    parts += ["attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
        parts[-3:] = ["ffn_gate_inp", "ffn_gate_exps", "ffn_up_exps", "ffn_down_exps"]
        parts += ["ffn_down_shexp"]
    if layers == 80:
        parts = ["attn_v", "ffn_down"]
    names = [f"blk.{layer}.{part}.weight" for layer in range(layers) for part in parts]
    matrices = {name: experts if "_exps" in name else 1 for name in names}
    tensors = {"output_norm.weight": np.ones(columns, np.float32)}
    for name in [*names, "token_embd.weight", *([] if is_tied else ["output.weight"])]:
        shape = (experts, 2, columns) if "_exps" in name else (2, columns)
        tensors[name] = random.normal(size=shape).astype(np.float16)
    finish(writer, tensors)

    writer = gguf.GGUFWriter(folder / "u.gguf", "imatrix")
    writer.add_array("imatrix.datasets", ["text"])
    writer.add_uint32("imatrix.chunk_count", 3)
    writer.add_uint32("imatrix.chunk_size", 64)
    tensors, old = {}, struct.pack("i", len(matrices))
    for name, count in matrices.items():
        sums = random.exponential(size=(count, columns)).astype(np.float32) ** 3
        tensors[f"{name}.in_sum2"] = sums
        tensors[f"{name}.counts"] = random.integers(0, 9, (count, 1)).astype(np.float32)
        old += struct.pack(f"i{len(name)}s", len(name), name.encode())
        old += struct.pack("ii", 3, sums.size) + sums.tobytes()
    finish(writer, tensors)
    (folder / "u.dat").write_bytes(old + struct.pack("ii4s", 3, 4, b"text"))


def compare_types(folder, mix, *options):
    plan = run("llama-quantize", "--dry-run", *options, "in.gguf", mix, folder=folder)
    theirs = {
        name: kind.lower()
        for name, kind in re.findall(r"\] (\S+) +- \[.*-> .* MiB \((\w+)\)", plan)
    }
    report = run(
        "numcast", "convert", "in.gguf", "--to", mix, "--dry-run", "--json", *options, folder=folder
    )
    ours = {
        tensor["name"]: tensor["to"].removeprefix("ggml-")
        for tensor in json.JSONDecoder().raw_decode(report)[0]["tensors"]
        if not tensor.get("left_alone")
    }
    assert theirs and ours == theirs, (mix, options, set(ours.items()) ^ set(theirs.items()))


def compare_files(folder, mix, *options, source="in.gguf"):
    run("llama-quantize", *options, source, "theirs.gguf", mix, 1, folder=folder)
    run("numcast", "convert", source, "ours.gguf", "--to", mix, *options, folder=folder)
    written = list(folder.glob("theirs*"))
    assert written and len(written) == len(list(folder.glob("ours*")))
    for theirs in written:
        ours = folder / theirs.name.replace("theirs", "ours")
        assert filecmp.cmp(ours, theirs, shallow=False), (mix, options, ours.name)
        ours.unlink()
        theirs.unlink()


def check_types(folder, mixes):
    for model in MODELS:
        write_model(folder, *model)
        # llama-quantize has no fallback for Q1_0.
        own = [mix for mix in mixes if mix != "Q1_0" or model[4] % 128 == 0]
        for mix in own:
            compare_types(folder, mix, "--imatrix", "u.gguf")
            if mix in CHANGED_BY_IMPORTANCE:
                compare_types(folder, mix)
        print(f"{model}: {len(own)} mixes have llama-quantize's types", flush=True)


def check_files(folder, mixes):
    write_model(folder, *MODELS[2])
    for mix in mixes:
        compare_files(folder, mix, "--imatrix", "u.gguf")
        if mix != "Q2_K_S":
            compare_files(folder, mix)
    print(f"{len(mixes)} mixes give llama-quantize's files, with and without importance")


def check_options(folder):
    for model in MODELS[:2]:
        write_model(folder, *model)
        for options in OPTIONS:
            compare_files(folder, "Q4_K_M", *options.split())
    compare_files(folder, "COPY")
    run("llama-gguf-split", "--split-max-tensors", 60, "in.gguf", "part", folder=folder)
    for options in ([], ["--keep-split"]):
        compare_files(folder, "Q4_K_M", *options, source=min(folder.glob("part-*")))
    print("llama-quantize's options give its files")


def check_values(folder):
    run("numcast", "convert", "in.gguf", "mixed.gguf", "--to", "q4_k_m", folder=folder)
    run("numcast", "convert", "mixed.gguf", "plain.safetensors", "--to", "f32", folder=folder)
    found = load_file(folder / "plain.safetensors")
    for tensor in gguf.GGUFReader(folder / "mixed.gguf").tensors:
        assert np.array_equal(found[tensor.name], gguf.dequantize(tensor.data, tensor.tensor_type))
    print("As safetensors, a mix has the gguf package's values")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_types(folder, MIXES)
        check_files(folder, [mix for mix in MIXES if mix not in GRID_MIXES] + ["BF16", "F32"])
        check_options(folder)
        check_values(folder)


if __name__ == "__main__":
    main()
