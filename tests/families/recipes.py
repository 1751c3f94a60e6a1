"""Settings for families whose usual config does not shrink, or lacks layers that models have."""

MAMBA = dict(mamba_n_heads=4, mamba_d_head=64, mamba_d_state=16, mamba_chunk_size=16)
HEAD = dict(head_dim=64)
MIXTURE = dict(n_routed_experts=2, num_experts_per_tok=2, n_shared_experts=1)
DENSE_THEN_SPARSE = dict(mlp_layer_types=["dense", "sparse"])
SPLIT_ROPE = dict(rope_parameters=dict(mrope_section=[12, 10, 10]))
HALF_ROPE = dict(rope_parameters=dict(mrope_section=[4, 6, 6]))
TINY = dict(hidden_size=128, intermediate_size=256, num_hidden_layers=1, num_attention_heads=2)
BERT = TINY | dict(model_type="bert", vocab_size=320)
DECODER = BERT | dict(is_decoder=True, add_cross_attention=True)
VIT = TINY | dict(model_type="vit", image_size=32)
RESNET = dict(model_type="resnet", depths=[1] * 4, hidden_sizes=[32] * 4, embedding_size=32)
DETECTOR = dict(backbone_config=RESNET | dict(out_indices=[2, 3, 4]), num_queries=4)
CODEC = dict(upsample_groups=128, num_filters=4, codebook_size=64, num_quantizers=2)
IMAGE_WORDS = dict(vocabulary_map={"<image>": 319}, vq_config=dict(base_channels=32))
SERIES = dict(prediction_length=4)
WORDS = dict(vocab_size=320)


def with_text(family, text):
    """A multimodal family and its language model."""
    return {family: dict(text_config=text), f"{family}_text": text}


RECIPES = {
    "bamba": MAMBA | dict(attn_layer_indices=[1]),
    "chameleon": IMAGE_WORDS,
    "conditional_detr": DETECTOR,
    "csm": dict(codec_config=CODEC),
    "dab-detr": DETECTOR,
    "dbrx": dict(attn_config=dict(rope_theta=1e4, clip_qkv=8.0), ffn_config=dict(hidden_size=128)),
    "deepseek_ocr2": dict(text_config=MIXTURE | DENSE_THEN_SPARSE),
    "deepseek_v2": MIXTURE | dict(first_k_dense_replace=1, q_lora_rank=None),
    "deformable_detr": DETECTOR,
    "detr": DETECTOR,
    "diffusion_gemma": dict(
        text_config=dict(num_experts=2, top_k_experts=2, moe_intermediate_size=256)
    ),
    "dory": dict(
        num_hidden_layers=6,
        layer_types=["sliding_attention", "mlp"] + ["full_attention", "mlp"] * 2,
        n_input_layers=2,
        n_recurrent_layers=2,
        n_output_layers=2,
    ),
    "dots1": MIXTURE,
    "emu3": IMAGE_WORDS,
    "encoder-decoder": dict(encoder=BERT, decoder=DECODER),
    "ernie4_5_vl_moe": dict(
        text_config=dict(
            moe_intermediate_size=[256, 128], rope_parameters=dict(mrope_section=[12, 12, 8])
        )
    ),
    "esm": WORDS | dict(pad_token_id=1, mask_token_id=2),
    "falcon_h1": MAMBA | dict(mamba_d_ssm=256),
    "florence2": dict(vision_config=dict(embed_dim=[128] * 4)),
    "gemma3n_text": dict(intermediate_size=256),
    "granite4_vision": dict(
        deepstack_layer_map=[[-1, 0]], spatial_target_layers=[1], downsample_rate="1/2"
    ),
    "granitemoehybrid": MAMBA | dict(layer_types=["linear_attention", "full_attention"]),
    "hunyuan_v1_dense": HEAD,
    "hunyuan_v1_moe": HEAD | dict(num_experts=2),
    "janus": dict(vq_config=dict(base_channels=32, num_embeddings=64)),
    "kyutai_speech_to_text": dict(codec_config=CODEC),
    "lfm2_moe": dict(layer_types=["conv", "full_attention"]),
    "longcat_flash": dict(head_dim=32),
    "mamba2": dict(num_heads=4, state_size=16, chunk_size=16),
    "mimi": CODEC,
    "mimo_v2_flash": dict(num_key_value_heads=1),
    "ministral": HEAD,
    "molmo2": dict(adapter_config=dict(vision_feature_layer=[0])),
    "molmo3": dict(adapter_config=dict(vision_feature_layer=[0])),
    "nemotron": dict(num_key_value_heads=2),
    "qwen2_5_omni": dict(enable_audio_output=False),
    "qwen3_omni_moe": dict(enable_audio_output=False),
    "speech-encoder-decoder": dict(encoder=TINY | dict(model_type="wav2vec2"), decoder=DECODER),
    "t5": dict(feed_forward_proj="gated-gelu", is_gated_act=True),
    "table-transformer": DETECTOR,
    "vision-encoder-decoder": dict(encoder=VIT, decoder=DECODER),
    "wav2vec2-bert": WORDS,
    "wav2vec2-conformer": WORDS,
    "xlnet": dict(d_head=64),
    "zamba": dict(num_hidden_layers=3, layers_block_type=["linear_attention", "hybrid", "hybrid"]),
    "zamba2": dict(attention_hidden_size=256, attention_head_dim=128, hybrid_layer_ids=[1]),
    **dict.fromkeys(["autoformer", "informer", "time_series_transformer"], SERIES),
    **with_text("dots3_note", dict(per_layer_config={})),
    **with_text("glm4v_moe", HALF_ROPE),
    **with_text("glm5_next", dict(index_topk=16, qk_rope_head_dim=0)),
    **with_text("hunyuan_vl", HEAD),
    **with_text("hy_v4_vl", HALF_ROPE),
    **with_text("qwen2_5_vl", SPLIT_ROPE),
    **with_text("qwen2_vl", SPLIT_ROPE),
    **with_text(
        "qwen4_exp",
        dict(
            indexer_n_heads=2,
            indexer_kv_heads=1,
            indexer_head_dim=64,
            indexer_budget=8,
            indexer_compress_ratio=2,
        ),
    ),
}

# One call of these takes longer than all of another family's checks, so only their weights count.
SLOW = """lightglue mobilevit sam2_hiera_det_model sam2_vision_model slanet slanext superglue
    swin2sr textnet vivit yolos""".split()
