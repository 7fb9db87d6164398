"""Writes SmolLM2-135M's shapes at Q8_0, for `llama-bench -m FILE -p 0 -n 120`. It needs `gguf`."""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, BLOCKS, WORDS, KEYS = 576, 1536, 30, 49152, 192
writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(2048)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN)
writer.add_block_count(BLOCKS)
writer.add_head_count(9)
writer.add_head_count_kv(3)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(WORDS)
writer.add_tokenizer_model("no_vocab")

block = dict.fromkeys(("attn_norm", "ffn_norm"), (WIDTH,))
block |= dict.fromkeys(("attn_q", "attn_output"), (WIDTH, WIDTH))
block |= dict.fromkeys(("attn_k", "attn_v"), (KEYS, WIDTH))
block |= dict.fromkeys(("ffn_gate", "ffn_up"), (HIDDEN, WIDTH)) | {"ffn_down": (WIDTH, HIDDEN)}
shapes = {f"blk.{n}.{name}": shape for n in range(BLOCKS) for name, shape in block.items()}
for name, shape in (shapes | {"token_embd": (WORDS, WIDTH), "output_norm": (WIDTH,)}).items():
    kind = gguf.GGMLQuantizationType["F32" if len(shape) == 1 else "Q8_0"]
    values = np.random.default_rng(0).normal(0, 0.02, shape).astype("float32")
    writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
