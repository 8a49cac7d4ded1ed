"""Chinese function words that say nothing about a topic. The list is model-written."""

_WORDS = """
的 地 得 了 着 过 之 所 等 等等 啊 吧 呢 吗 呀 哦 嘛 啦 么
我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己 其 此 该 这 那 这个 那个 这些 那些 这样 那样 这里 那里
和 与 及 以及 或 或者 而 而且 并 并且 但 但是 然而 因为 所以 因此 如果 虽然 于是 则 即
在 于 对 对于 关于 从 向 把 被 给 以 为 由 按 按照 根据 通过
是 有 也 都 就 还 又 再 才 已 已经 将 个 一个 一些
"""
STOP_WORDS = frozenset(_WORDS.split())


def is_stop_word(token: str) -> bool:
    """Punctuation and symbols count as well."""
    return token in STOP_WORDS or not any(map(str.isalnum, token))
