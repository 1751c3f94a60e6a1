import json
import os
import signal
import struct
from pathlib import Path

import ml_dtypes
import pytest

import numcast
from helpers import normal, save


@pytest.fixture(autouse=True)
def _checkpoint(_in_a_folder_of_its_own):
    save("in.safetensors", {"a.weight": normal(64, 64), "b.weight": normal(8, 64)})


def test_convert_and_info():
    report = numcast.convert(Path("in.safetensors"), "öut.safetensors", to=ml_dtypes.bfloat16)
    assert [tensor["name"] for tensor in report["tensors"]] == ["a.weight", "b.weight"]
    assert 0.001 < report["relative_error"] < 0.002
    assert (
        normal(64, 64).astype(ml_dtypes.bfloat16).tobytes() in Path("öut.safetensors").read_bytes()
    )
    (file,) = numcast.info("öut.safetensors")
    assert (file.container, file.metadata["by"]) == ("safetensors", "é")
    assert file.tensors[1] == ("b.weight", "bf16", (8, 64), 1024)


def test_patterns():
    numcast.convert("in.safetensors", "out.safetensors", "mxfp4", overrides={"b.*": "int8-row"})
    assert [tensor.format for tensor in numcast.info("out.safetensors")[0].tensors] == [
        "mxfp4",
        "int8-row",
    ]
    with pytest.raises(ValueError, match=r"exclude= ?'c\*' matches no tensor"):
        numcast.convert("in.safetensors", "out.safetensors", "mxfp4", exclude="c*")


def test_the_caller_states_what_scales_mean():
    header = {
        "l.weight_scale": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
        "l.weight": {"dtype": "F8_E4M3", "shape": [1, 6], "data_offsets": [8, 14]},
    }
    text = json.dumps(header).encode()
    ones = b"\x38" * 6
    Path("fp8").write_bytes(struct.pack("<Q", len(text)) + text + struct.pack("<2f", 2, 3) + ones)
    with pytest.raises(ValueError, match="source_tile="):
        numcast.convert("fp8", "out", "f32")
    numcast.convert("fp8", "out", "f32", source_tile="1x4")
    assert Path("out").read_bytes().endswith(struct.pack("<6f", 2, 2, 2, 2, 3, 3))
    numcast.convert("fp8", "out", "f32", unscaled="l.*")
    assert Path("out").read_bytes().endswith(struct.pack("<6f", 1, 1, 1, 1, 1, 1))


def test_a_dry_run_writes_nothing():
    assert numcast.convert("in.safetensors", None, "f16", dry_run=True)["bytes_after"] == 72 * 128
    assert os.listdir() == ["in.safetensors"]


def raise_error(done, total):
    raise ValueError("--to stays")


@pytest.mark.parametrize(
    ("progress", "kind", "message"),
    [
        (raise_error, ValueError, "--to stays"),
        (lambda *_: signal.raise_signal(signal.SIGINT), KeyboardInterrupt, None),
    ],
)
def test_an_interruption_leaves_the_output_as_it_was(progress, kind, message):
    Path("out.safetensors").write_text("old")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(kind, match=message):
            numcast.convert("in.safetensors", "out.safetensors", "f16", progress=progress)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert Path("out.safetensors").read_text() == "old"
    assert sorted(os.listdir()) == ["in.safetensors", "out.safetensors"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_signal_ends_a_wait_without_a_callback():
    os.mkfifo("pipe")
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            numcast.convert("pipe", "out.npy", "f16")
    finally:
        signal.signal(signal.SIGALRM, usual)
    assert sorted(os.listdir()) == ["in.safetensors", "pipe"]


def test_progress_reaches_the_total():
    calls = []
    numcast.convert("in.safetensors", "out.safetensors", "f16", progress=lambda *a: calls.append(a))
    assert calls[-1] == (72 * 256, 72 * 256)


def test_errors():
    with pytest.raises(FileNotFoundError, match="missing"):
        numcast.info("missing")
    with pytest.raises(ValueError, match="null byte"):
        numcast.convert("in.safetensors", "in.safetensors\0.new", "f16")
    save("large.safetensors", {"a --to b": normal(4, 4) * 1e9})
    with pytest.raises(ValueError, match="'a --to b'.*overflow='saturate'.*allow_loss=True"):
        numcast.convert("large.safetensors", "out.safetensors", "f16")
    Path("it's --exclude me").write_bytes(bytes(8))
    with pytest.raises(ValueError, match="^it's --exclude me has no .* use source_type='TYPE'$"):
        numcast.info("it's --exclude me")


def test_like_and_loader():
    Path("model").mkdir()
    save("model/model.safetensors", {"layers.0.mlp.up_proj.weight": normal(8, 64)})
    Path("model/config.json").write_text('{"model_type": "unheard_of"}')
    with pytest.raises(Exception, match="like='llama'"):
        numcast.convert("model", "out", "mxfp8")
    with pytest.raises(Exception, match="SGLang has no scheme"):
        numcast.convert("model", "out", "mxfp8", like="llama", loader=["vllm", "sglang"])
    report = numcast.convert("model", "out", "mxfp8", like="llama", loader="vllm")
    assert report["loaders"] == ["transformers", "vllm"]


def test_importance_as_a_dict_or_a_file():
    weights, uneven = normal(64, 64), normal(64) ** 4
    save("in.safetensors", {"a.weight": weights})
    save("importance.safetensors", {"a.weight": uneven})
    expected = numcast.quantize(weights, "int4-g32", importance=uneven).elements.tobytes()
    assert expected != numcast.quantize(weights, "int4-g32", scale_rule="search").elements.tobytes()
    for given in ({"model.a.weight": uneven.astype("f8")}, Path("importance.safetensors")):
        numcast.convert("in.safetensors", "out.safetensors", "int4-g32", importance=given)
        assert expected in Path("out.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"importance": {}}, "matches no tensor"),
        ({"importance": {"a.weight": [1.0] * 63}}, "63 weights for 'a.weight'"),
        ({"importance": {"a.weight": [-1.0] * 64}}, "'a.weight' has the weight -1"),
        ({"importance": {"a.weight": [[[1.0]]]}}, "'a.weight' is float64 of shape"),
        ({"to": "Q4_K_M"}, "the mix q4_k_m is for a GGUF file"),
        ({"to": None, "bits": 4.5}, "bits= is for a GGUF file"),
        ({"tensor_type": "a=q8_0"}, "tensor_type= is for a GGUF file"),
    ],
)
def test_refuses_importance_and_mixes_that_do_not_fit(options, cause):
    with pytest.raises(ValueError, match=cause):
        numcast.convert("in.safetensors", "out.safetensors", **{"to": "int4-g32", **options})
