"""A tiny instance of each of KerasHub's backbones, and inputs for it."""

import inspect
import re

import keras
import keras_hub
import numpy as np
from keras_hub.src.models.mobilenetv5.mobilenetv5_builder import convert_arch_def_to_stackwise
from keras_hub.src.models.vae.vae_backbone import VAEBackbone

BATCH, LENGTH, SIDE, WIDTH, WORDS = 2, 6, 32, 16, 40
IMAGE = (SIDE, SIDE, 3)
BY_ARGUMENT = {
    r"dropout|drop_path": 0.0,
    r"^image_shape$": IMAGE,
    r"vocab": WORDS,
    r"key_value_heads": 1,
    r"heads$": 2,
    r"head_(dim|size)$": WIDTH // 2,
    r"layers(_enc|_dec)?$": 2,
    r"intermediate|mlp_dim|ffn_dim": 2 * WIDTH,
    r"(hidden|embed|embedding|projection|vision|filter)_(dim|size)$": WIDTH,
    r"patch_size$": 8,
    r"image_size$": SIDE,
    r"num_experts": 4,
    r"top_k|num_query_tokens": 2,
    r"epsilon": 1e-5,
    r"initializer_range": 0.02,
    r"^use_|bias$": True,
    r"layer_types$": ["sliding_attention", "full_attention"],
}
"""For a required argument, the first pattern in its name counts. The first two always do."""


def tiny(kind, **given):
    if isinstance(kind, str):
        kind = getattr(keras_hub.models, kind, None) or getattr(keras_hub.layers, kind)
    chosen = {}
    for name, parameter in inspect.signature(kind.__init__).parameters.items():
        patterns = list(BY_ARGUMENT)[: None if parameter.default is parameter.empty else 2]
        if found := next((x for x in patterns if re.search(x, name)), None):
            chosen[name] = BY_ARGUMENT[found]
    return kind(**chosen | given)


def _resnet():
    return tiny("ResNetBackbone", **_special("ResNet"))


def _hgnet():
    return {
        "depths": [1, 1, 1],
        "hidden_sizes": [16, 24, 32],
        "stem_channels": [3, 8, 8],
        "embedding_size": 8,
        "hidden_act": "relu",
        "stackwise_stage_filters": [
            [8, 8, 16, 1, 1, 3],
            [16, 8, 24, 1, 1, 3],
            [24, 8, 32, 1, 2, 3],
        ],
        "apply_downsample": [False, True, True],
        "use_lightweight_conv_block": [False, False, True],
        "out_features": ["stage2", "stage3"],
    }


def _paired(family):
    text = tiny(f"{family}TextEncoder", max_sequence_length=LENGTH)
    return {"vision_encoder": tiny(f"{family}VisionEncoder"), "text_encoder": text}


def _special(name):
    """The arguments that their names do not settle."""
    linear = {
        "layer_types": ["linear_attention", "full_attention"],
        **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
        **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 4),
    }
    match name:
        case "BASNet":
            stacks = {"stackwise_num_filters": [64] * 4, "stackwise_num_blocks": [1] * 4}
            stacks |= {"stackwise_num_strides": [1, 2, 2, 2]}
            encoder = tiny(
                "ResNetBackbone", **_special("ResNet") | stacks, image_shape=(None, None, 3)
            )
            return {"image_encoder": encoder, "num_classes": 1}
        case "BLIP2":
            return {
                "vision_encoder": tiny("BLIP2VisionEncoder"),
                "qformer": tiny("BLIP2QFormer", cross_attention_frequency=1),
                "language_model": tiny("BLIP2CustomOPT", max_sequence_length=32),
            }
        case "CLIP" | "MetaCLIP2" | "SigLIP":
            return _paired(name)
        case "CSPNet":
            stem = {"stem_filters": 8, "stem_kernel_size": 3, "stem_strides": 1}
            stacks = {"stackwise_depth": [1, 1], "stackwise_strides": 2, "stage_type": "dark"}
            return stem | stacks | {"stackwise_num_filters": [16, 16], "block_type": "dark_block"}
        case "DFine":
            return {
                "backbone": tiny("HGNetV2Backbone", **_hgnet()),
                **dict.fromkeys(["num_labels", "num_queries"], 4),
                **dict.fromkeys(["hidden_expansion", "depth_multiplier"], 0.5),
                "decoder_in_channels": [WIDTH, WIDTH],
                "num_denoising": 0,
                "learn_initial_query": False,
                "anchor_image_size": (SIDE, SIDE),
                "feat_strides": [8, 16],
                "num_feature_levels": 2,
                "encoder_in_channels": [24, 32],
                "encode_proj_layers": [1],
                "eval_idx": -1,
                "decoder_n_points": [2, 2],
                "out_features": ["stage2", "stage3"],
            }
        case "DeepLabV3":
            keys = {"spatial_pyramid_pooling_key": "P3", "low_level_feature_key": "P2"}
            return keys | {"image_encoder": _resnet(), "upsampling_size": 2, "dilation_rates": [2]}
        case "DenseNet":
            return {"stackwise_num_repeats": [1, 2], "growth_rate": 8}
        case "DepthAnything":
            return {
                "image_encoder": tiny(
                    "DINOV2Backbone", num_layers=4, patch_size=4, **_special("DINOV2")
                ),
                "reassemble_factors": [4, 2, 1, 0.5],
                "neck_hidden_dims": [8] * 4,
                "head_in_index": -1,
                "feature_keys": [f"stage{n}" for n in range(1, 5)],
            }
        case "DINOV2":
            return {"position_embedding_shape": (48, 48)}
        case "EfficientNet":
            stacks = {
                "kernel_sizes": [3, 5],
                "num_repeats": [1, 2],
                "input_filters": [8, 16],
                "output_filters": [16, 16],
                "expansion_ratios": [1, 2],
                "squeeze_and_excite_ratios": [0.25, 0.25],
                "strides": [1, 2],
                "block_types": ["fused", "v1"],
                "width_coefficients": [1, 1],
                "depth_coefficients": [1, 1],
            }
            return {f"stackwise_{key}": x for key, x in stacks.items()} | {"input_shape": IMAGE}
        case "Flux":
            shapes = {"image": (4, 8), "text": (3, 8), "image_ids": (4, 3), "text_ids": (3, 3)}
            return {f"{key}_shape": x for key, x in (shapes | {"y": (8,)}).items()} | {
                **dict.fromkeys(["depth", "depth_single_blocks", "mlp_ratio"], 1),
                "input_channels": 8,
                "axes_dim": [2, 2, 4],
                "theta": 10_000,
                "guidance_embed": True,
            }
        case "Gemma3n":
            return {
                "pad_token_id": 0,
                "intermediate_size": [WIDTH, WIDTH],
                "hidden_activation": "gelu_approximate",
                **dict.fromkeys(["sliding_window", "hidden_size_per_layer_input"], 4),
                **dict.fromkeys(["altup_num_inputs", "laurel_rank"], 2),
                "rope_theta": 10_000.0,
                "max_position_embeddings": 16,
            }
        case "HGNetV2":
            return _hgnet()
        case "MiT":
            stacks = {"depths": [1, 1], "num_heads": [1, 2], "sr_ratios": [2, 1]}
            stacks |= {"patch_sizes": [7, 3], "strides": [4, 2]}
            return {f"layerwise_{key}": x for key, x in stacks.items()} | {"hidden_dims": [8, 16]}
        case "MobileNet":
            stacks = {"expansion": [16, 24], "num_filters": [8, 8], "kernel_size": [3, 5]}
            stacks |= {"num_strides": [2, 1], "se_ratio": [None, 0.25], "padding": [1, 2]}
            stacks |= {"activation": ["relu", "hard_swish"]}
            return {f"stackwise_{key}": [x] for key, x in stacks.items()} | {
                **dict.fromkeys(["output_num_filters", "last_layer_filter"], 16),
                "stackwise_num_blocks": [2],
                "depthwise_filters": 8,
                "depthwise_stride": 2,
                "depthwise_residual": False,
                "squeeze_and_excite": 0.5,
            }
        case "MobileNetV5":
            blocks = [["er_r1_k3_s2_e2_c16"], ["uir_r1_a3_k3_s2_e2_c16", "mqa_r1_k3_h2_s1_d8_c16"]]
            sizes = {"num_features": 16, "msfa_output_resolution": 4}
            return convert_arch_def_to_stackwise(blocks) | sizes
        case "PaliGemma":
            return {"vit_intermediate_dim": WIDTH}
        case "PARSeq":
            encoder = tiny("ViTBackbone", use_class_token=False)
            return {"image_encoder": encoder, "max_label_length": LENGTH}
        case "Qwen3_5" | "Qwen3_5Moe":
            return linear
        case "ResNet":
            return {
                "input_conv_filters": [64],
                "input_conv_kernel_sizes": [7],
                "stackwise_num_filters": [64, 8, 16],
                "stackwise_num_blocks": [1, 1, 1],
                "stackwise_num_strides": [1, 2, 2],
                "block_type": "basic_block",
            }
        case "RetinaNet":
            return {"image_encoder": _resnet(), "min_level": 3, "max_level": 4}
        case "SAM":
            sizes = {"image_embedding_size": (4, 4), "input_image_size": (SIDE, SIDE)}
            return {
                "image_encoder": tiny("ViTDetBackbone", **_special("ViTDet")),
                "prompt_encoder": tiny("SAMPromptEncoder", hidden_size=WIDTH, **sizes),
                "mask_decoder": tiny("SAMMaskDecoder", embedding_dim=WIDTH),
            }
        case "SAM3PromptableConcept":
            vision = {"fpn_scale_factors": [4.0, 2.0, 1.0, 0.5], "pretrain_image_shape": IMAGE}
            vision |= {"window_size": 2, "global_attn_indexes": [1]}
            return {
                "vision_encoder": tiny("SAM3VisionEncoder", **vision),
                "text_encoder": tiny("SAM3TextEncoder"),
                "geometry_encoder": tiny("SAM3GeometryEncoder", roi_size=2),
                "detr_encoder": tiny("SAM3DetrEncoder"),
                "detr_decoder": tiny("SAM3DetrDecoder", num_queries=4),
                "mask_decoder": tiny("SAM3MaskDecoder", num_upsampling_stages=3),
            }
        case "SegFormer":
            return {
                "image_encoder": tiny("MiTBackbone", **_special("MiT")),
                "projection_filters": 8,
            }
        case "SmolLM3":
            return {
                "rope_layer_enabled_list": [True, False],
                "max_position_embeddings": 16,
                "rope_theta": 10_000.0,
                "partial_rotary_factor": 1.0,
            }
        case "StableDiffusion3":
            stages = [[32] * 4, [1] * 4]
            clip = {"intermediate_output_index": -2}
            return {
                "vae": VAEBackbone(*stages, *stages, sampler_method="mode"),
                **{x: tiny("CLIPTextEncoder", name=x, **clip) for x in ("clip_l", "clip_g")},
                "mmdit_patch_size": 2,
                "mmdit_position_size": 8,
                **dict.fromkeys(["mmdit_qk_norm", "mmdit_dual_attention_indices"]),
            }
        case "SwinTransformer":
            return {"depths": (2, 2), "num_heads": (2, 2), "window_size": 4}
        case "T5Gemma" | "T5Gemma2":
            return {"sliding_window": 4}
        case "VGG":
            return {"stackwise_num_repeats": [1, 2], "stackwise_num_filters": [8, 8]}
        case "VideoPrism":
            return {"num_frames": 2}
        case "ViTDet":
            sizes = {"patch_size": 8, "window_size": 2, "num_output_channels": WIDTH}
            return sizes | {"global_attention_layer_indices": [1]}
        case "Xception":
            return {
                "stackwise_conv_filters": [[8, 8], [16, 16]],
                "stackwise_pooling": [False, True],
            }
    return {}


_CLASSES = {getattr(keras_hub.models, x) for x in dir(keras_hub.models) if x.endswith("Backbone")}
NAMES = sorted({x.__name__.removesuffix("Backbone") for x in _CLASSES} - {"", "FeaturePyramid"})


def build(name):
    model = tiny(f"{name}Backbone", **_special(name))
    for layer in model._flatten_layers():  # noqa: SLF001
        if isinstance(layer, keras.layers.Dropout):  # The two sides draw other numbers.
            layer.rate = 0.0
    return model


def inputs_for(model):
    rng = np.random.default_rng(0)

    def filled(x):
        free = {"encoder_input_values": 2048, "masks": 0}.get(x.name, LENGTH)
        free = SIDE if len(x.shape) == 4 and x.shape[-1] == 3 else free
        shape = (BATCH, *(free if size is None else size for size in x.shape[1:]))
        if x.name == "masks":
            return np.zeros((BATCH, 0, 16, 16, 1), "float32")
        if x.name == "encoder_padding_mask" and "encoder_input_values" in model.input:
            return np.ones((BATCH, 2048), x.dtype)
        if "padding_mask" in x.name:
            return (np.arange(shape[1]) < [[shape[1]], [shape[1] - 2]]).astype(x.dtype)
        if "token" in x.name:
            return rng.integers(1, WORDS, shape).astype(x.dtype)
        if "float" in x.dtype and "label" not in x.name:
            return rng.random(shape).astype(x.dtype)
        return rng.integers(x.name == "num_steps", 2, shape).astype(x.dtype)

    return keras.tree.map_structure(filled, model.input)
