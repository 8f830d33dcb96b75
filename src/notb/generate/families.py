"""Who trained a model, from its name."""

import re

# Each pattern must be a whole word of the name. Digits end a word, as in "qwen3".
_MODELS = {
    "anthropic": "claude",
    "openai": r"(?:chat)?gpt(?=-?\d|-oss)|^o[134](?!\d)|^codex",
    "google": "gemini|(?:code)?gemma",
    "deepseek": "deepseek",
    "qwen": "(?:code)?qwen|qwq",
    "meta": "(?:code|meta-)?llama(?![-.]cpp)",
    "mistral": "(?:mis|mix|codes|devs|magis|minis)tral",
    "xai": "grok",
    "moonshot": "kimi",
    "zai": "(?:chat)?glm",
    "minimax": "minimax",
    "microsoft": "phi",
    "ibm": "granite",
    "cohere": "^command-[ar]",
    "amazon": "nova-(?:micro|lite|pro|premier)",
    "nvidia": "nemotron",
    "huggingface": "smollm",
}
_SMALL_R1 = re.compile(r"deepseek-r1(?:-0528)?[:-](?:(?P<size>1\.5|7|8|14|32|70)b|latest)")
"""Ollama's names for DeepSeek's distillations do not say what they are built on. `latest` is one of them."""


def families_named(model: str) -> list[str]:
    """The families in a model's name, without its host's prefix. A distilled model names two."""
    name = model.rpartition("/")[2].lower()
    named = [family for family, word in _MODELS.items() if re.search(f"(?<![a-z])(?:{word})(?![a-z])", name)]
    if named == ["deepseek"] and (distilled := _SMALL_R1.search(name)):
        named.append("meta" if distilled["size"] == "70" else "qwen")
    return named
