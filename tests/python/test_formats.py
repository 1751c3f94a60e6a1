import dataclasses
import pickle
import typing
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import numcast
from helpers import MODES, SMALL_FLOATS, assert_same_bits, load, normal, rounded, save
from numcast import FloatFormat, Scheme, _options
from test_docs import save_small_llama

E3M0 = FloatFormat(3, 0, nans="none")


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_a_built_in_float_as_a_format(name):
    own, x = FloatFormat.of(SMALL_FLOATS[name]), normal(3, 50) * 40
    assert dataclasses.replace(numcast.type_info(own), name=name) == numcast.type_info(name)
    codes = own.encode(x.T)
    assert_same_bits(codes, x.T.astype(SMALL_FLOATS[name]).view(codes.dtype))
    assert_same_bits(own.decode(codes), codes.view(SMALL_FLOATS[name]).astype(np.float32))
    for mode in MODES:
        result = numcast.round_trip(x[0], own, rounding=mode, overflow="saturate")
        assert result.tolist() == [rounded(value, name, mode) for value in x[0].tolist()]


def test_fields():
    assert (
        FloatFormat(5, 10)
        == FloatFormat.of("f16")
        == pickle.loads(pickle.dumps(FloatFormat(5, 10)))
    )
    assert numcast.type_info(FloatFormat(4, 3, bias=-2)).min_normal == 8
    flushed = FloatFormat(5, 2, has_subnormals=False)
    assert numcast.round_trip([2**-15, 0.6 * 2**-14], flushed).tolist() == [0, 2**-14]
    scale = FloatFormat(6, 2, bias=48, has_sign=False, has_zero=False, nans="all-ones")
    assert scale.decode(np.uint8([0, 254])).tolist() == [2**-48, 49152]
    assert FloatFormat(11, 4).decode(np.uint16([1])).tolist() == [2**-1026]
    assert numcast.round_trip(0.3, E3M0) == 0.25 and E3M0.decode(E3M0.encode(-5.0)) == -4


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"exponent_bits": 12}, "exponent_bits is"),
        ({"exponent_bits": 2**70}, "exponent_bits is"),
        ({"mantissa_bits": 28}, "mantissa_bits, "),
        ({"mantissa_bits": 2.5}, "mantissa_bits is"),
        ({"mantissa_bits": 0}, "nans is"),
        ({"bias": 2000}, "bias is"),
        ({"has_sign": "no"}, "has_sign is"),
        ({"has_zero": False, "has_subnormals": True}, "has_zero is"),
        ({"nans": "many"}, "nans 'many'"),
    ],
)
def test_a_format_that_makes_no_sense(fields, field):
    with pytest.raises((TypeError, ValueError), match=field):
        FloatFormat(**{"exponent_bits": 4, "mantissa_bits": 3} | fields)


def test_p3109():
    x = np.float32([1.1, 1000, -np.inf])
    expected = {"sat-none": np.inf, "sat-propagate": 224, "SatFinite": 224}
    for overflow, second in expected.items():
        last = -224 if overflow == "SatFinite" else -np.inf
        result = numcast.round_trip(x, "Binary8p4se", overflow=overflow)
        assert result.tolist() == [1.125, second, last]
    assert numcast.round_trip(x, "f8e4m3fn", overflow="sat-none").tolist() == [1.125, 448, -448]
    assert numcast.type_info("binary8p3se").max == 49152


def test_what_a_format_is_not():
    x = np.ones(4, np.float32)
    with pytest.raises(TypeError, match="use round_trip"):
        numcast.cast(x, E3M0)
    with pytest.raises((TypeError, ValueError), match="is a float format"):
        numcast.cast(x, "binary8p4se")
    with pytest.raises(ValueError, match="no scales"):
        numcast.round_trip(x, E3M0, scale_rule="search")
    for codes in ([16], [-1], [0.5]):
        with pytest.raises(ValueError, match="codes"):
            E3M0.decode(codes)


def test_round_trips_in_place_and_on_threads():
    x = normal(2**21 + 5)
    for to in (E3M0, "f4e2m1fn"):
        options = {"rounding": "stochastic", "seed": 3}
        expected = numcast.round_trip(x, to, threads=1, **options)
        copy = x.copy()
        assert_same_bits(numcast.round_trip(copy, to, out=copy, threads=3, **options), expected)
        shifted = x[:101].copy()
        numcast.round_trip(shifted[:-1], to, out=shifted[1:], **options)
        assert_same_bits(shifted[1:], expected[:100])


@pytest.mark.parametrize("bits", range(2, 9))
def test_integers_of_any_width(bits):
    x, top = normal(4, 128).astype(np.float64), 2 ** (bits - 1) - 1
    tiles = x.reshape(-1, 64)
    scales = (abs(tiles).max(1, keepdims=True) / top).astype(np.float32).astype(np.float64)
    expected = (np.rint(tiles / scales) * scales).reshape(x.shape)
    assert np.array_equal(numcast.round_trip(x, f"int{bits}-g64"), expected)
    unsigned = numcast.quantize(x, Scheme(f"uint{bits}-g64", packing="one-per-byte")).elements
    assert (unsigned.min(), unsigned.max()) == (0, 2**bits - 1)


def test_a_format_as_an_element():
    x = normal(8, 96)
    for name, element in {"mxfp4": "f4e2m1fn", "nvfp4": "fp4", "fp8-row": "f8e4m3fn"}.items():
        scheme = Scheme(name, element=FloatFormat.of(element))
        q = pickle.loads(pickle.dumps(numcast.quantize(x, scheme)))
        assert_same_bits(q.dequantize(), numcast.round_trip(x, name))
        assert numcast.measure_loss(x, q) == numcast.measure_loss(x, numcast.quantize(x, name))
    powers = numcast.round_trip(x, Scheme("mxfp4", element=E3M0))
    assert set(np.frexp(abs(powers))[0].flat) == {0, 0.5}
    assert numcast.quantize(x, "fp4-g16").scheme == "f4e2m1fn-g16"
    with pytest.raises(ValueError, match="up to 8 bits"):
        numcast.quantize(x, Scheme("mxfp4", element=FloatFormat(5, 10)))


def test_tiles_and_codebooks():
    x = normal(32, 64)
    assert numcast.quantize(x, Scheme("mxfp4", tile=16)).scales.shape == (32, 4)
    assert numcast.quantize(x, Scheme("nvfp4", tile=(16, 16))).scales.shape == (2, 4)
    assert numcast.quantize(x, Scheme("int8-row", tile=(None, 8))).scales.shape == (1, 8)
    entries = np.linspace(-1, 1, 16, dtype=np.float32) ** 3
    q = numcast.quantize(x, Scheme("int4-row", codebook=entries))
    nearest = entries[abs((x / q.scales)[..., None] - entries).argmin(-1)]
    assert_same_bits(q.dequantize(), nearest * q.scales)
    for changes, cause in [
        ({"codebook": entries[:8]}, "16 entries"),
        ({"codebook": entries[::-1]}, "ascends"),
        ({"tile": 0}, "tile"),
        ({"element": "int9"}, "element is"),
    ]:
        with pytest.raises(ValueError, match=cause):
            numcast.quantize(x, Scheme("nf4", **changes))


@pytest.mark.parametrize("to", ["int3-g64", "binary8p4se-row", "binary8p4se"])
def test_files_refuse_custom_elements(to, tmp_path):
    save("in.safetensors", {"weight": normal(8, 64)})
    with pytest.raises(ValueError, match="no file|or file"):
        numcast.convert("in.safetensors", "out.safetensors", to)
    assert not (tmp_path / "out.safetensors").exists()


STOCHASTIC_CALLS = {
    "cast": lambda x, **options: numcast.cast(x, "f8e5m2", **options),
    "round_trip": lambda x, **options: numcast.round_trip(x, "mxfp4", **options),
    "quantize": lambda x, **options: numcast.quantize(x, "int4-row", **options).elements,
    "dequantize": lambda x, **options: numcast.quantize(x, "int8-row").dequantize("s8", **options),
    "encode": E3M0.encode,
}


@pytest.mark.parametrize("call", STOCHASTIC_CALLS.values(), ids=STOCHASTIC_CALLS)
def test_noise_is_new_unless_there_is_a_seed(call):
    def draws(**seed):
        return {call(normal(512), rounding="stochastic", **seed).tobytes() for _ in range(3)}

    assert (len(draws()), len(draws(seed=0))) == (3, 1)


@pytest.mark.parametrize("name", ["mxfp4", "mxfp8e4m3", "nvfp4", "int4-g32", "int8-row", "q4_0"])
def test_like_convert_of_a_file(name):
    x = normal(64, 64)
    save("in.safetensors", {"weight": x})
    numcast.convert("in.safetensors", "small.safetensors", name)
    numcast.convert("small.safetensors", "back.safetensors", "f32")
    expected = load("back.safetensors", "weight", np.float32)
    assert np.array_equal(numcast.round_trip(x, name, like_convert="numcast"), expected)


@pytest.mark.parametrize("name", ["int4-g32", "uint4-g32", "int8-row", "fp8-row", "mxfp4", "nvfp4"])
def test_like_convert_of_a_model(name):
    save_small_llama(Path("f32"))
    numcast.convert("f32", "bf16", "bf16")
    numcast.convert("bf16", "small", name)
    numcast.convert("small", "back", "bf16")
    x, expected = (
        load(f"{folder}/model.safetensors", "model.layers.0.mlp.up_proj.weight", ml_dtypes.bfloat16)
        for folder in ("bf16", "back")
    )
    assert_same_bits(numcast.round_trip(x, name, like_convert=True), expected)
    assert numcast.round_trip(x, name).tobytes() != expected.tobytes()


def test_a_dict_is_no_array():
    for call in (numcast.quantize, numcast.round_trip, numcast.cast):
        with pytest.raises(TypeError, match="each of its values"):
            call({"weight": normal(4)}, "int8-row" if call is not numcast.cast else "f16")


@pytest.mark.parametrize(
    ("literal", "call"),
    [
        (_options.Rounding, lambda name: numcast.cast([1], "f16", rounding=name)),
        (_options.Overflow, lambda name: numcast.cast([1], "f16", overflow=name)),
        (_options.NanCodes, lambda name: FloatFormat(4, 3, nans=name)),
        (_options.ScaleRule, lambda name: numcast.quantize([1], "mxfp4", scale_rule=name)),
        (_options.GgmlEncoder, lambda name: numcast.quantize([1], "mxfp4", ggml_encoder=name)),
        (_options.ZeroPoint, lambda name: numcast.quantize([1], Scheme("nf4", zero_point=name))),
        (_options.Quotient, lambda name: numcast.quantize([1], Scheme("nf4", quotient=name))),
        (_options.ScaleOrder, lambda name: numcast.quantize([1], Scheme("nf4", scale_order=name))),
        (_options.Packing, lambda name: numcast.quantize([1], Scheme("nf4", packing=name))),
    ],
)
def test_literals_are_the_names_that_the_library_lists(literal, call):
    with pytest.raises(ValueError, match="unknown") as error:
        call("other")
    listed = str(error.value).split("; use ")[1].replace(" or ", ", ").split(", ")
    assert listed == list(typing.get_args(literal))


@pytest.mark.parametrize("record", [Scheme, FloatFormat])
def test_help_explains_each_field(record):
    explained = {line.split(":")[0].strip() for line in record.__doc__.splitlines()}
    assert {field.name for field in dataclasses.fields(record)} <= set(
        ", ".join(explained).split(", ")
    )
