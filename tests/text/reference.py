"""The forward pass in float64, from the whole text at once and without a cache."""

import numpy as np
from gguf_tensor import decode


def normalised(states, gains):
    return states / np.sqrt((states**2).mean(axis=-1, keepdims=True) + 1e-5) * gains


def rotated(heads, base, family):
    """Takes [token, head, value], and turns each pair of values as a complex number."""
    tokens, _, size = heads.shape
    angles = np.outer(np.arange(tokens), float(base) ** (-np.arange(0, size, 2) / size))
    real, imaginary = (
        (heads[..., ::2], heads[..., 1::2]) if family == "llama" else np.split(heads, 2, axis=-1)
    )
    return ((real + 1j * imaginary) * np.exp(1j * angles)[:, np.newaxis]).view(np.float64)


def attention(query, key, value):
    group = query.shape[1] // key.shape[1]
    key, value = (np.repeat(each, group, axis=1) for each in (key, value))
    scores = np.einsum("qhv,khv->hqk", query, key) / np.sqrt(key.shape[-1])
    shares = np.tril(np.exp(scores))
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.einsum("hqk,khv->qhv", shares, value).reshape(len(query), -1)


def reference_logits(model, sizes, tokens):
    """A row for each token."""
    family = model.metadata["general.architecture"]
    tensors = {name: decode(tensor).astype(np.float64) for name, tensor in model.tensors.items()}

    def linear(inputs, name):
        return inputs @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def heads(inputs, name):
        values = linear(inputs, name).reshape(len(tokens), -1, sizes.head_values)
        gains = tensors.get(f"{name}_norm.weight")
        return values if gains is None else normalised(values, gains)

    states = tensors["token_embd.weight"][tokens]
    for layer in (f"blk.{index}" for index in range(sizes.layers)):
        inputs = normalised(states, tensors[f"{layer}.attn_norm.weight"])
        query, key, value = (heads(inputs, f"{layer}.attn_{name}") for name in "qkv")
        query, key = (rotated(each, sizes.rope_base, family) for each in (query, key))
        states += linear(attention(query, key, value), f"{layer}.attn_output")
        inputs = normalised(states, tensors[f"{layer}.ffn_norm.weight"])
        gate, up = (linear(inputs, f"{layer}.ffn_{name}") for name in ("gate", "up"))
        states += linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.ffn_down")
    output = "output" if "output.weight" in tensors else "token_embd"
    return linear(normalised(states, tensors["output_norm.weight"]), output)
