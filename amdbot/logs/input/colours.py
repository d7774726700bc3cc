"""Takes colour codes and Buildkite's timestamps out of a log. Line feeds stay where they are."""

import re
from collections.abc import Callable

CODE_BYTES = b"\x1b^[0123456789;mK"
"""What the codes that colour or erase text are made of."""

_CODE = re.compile(rb"\x1b\[[0-9;:?<=>]{0,60}[@-~]")
_STAMP = re.compile(rb"\x1b_bk;t=\d+\x07")
"""It starts each line, and also comes after any pause in the middle of one, even within a word."""
_SPELT_CODE = re.compile(rb"\^\[\[[0-9;?]{0,60}[A-KSTfhlm]")


def plain(data: bytes, matters: Callable[[bytes], bool] = bool) -> bytes:
    """Without NULs and stamps, and without codes in each block that `matters`. `gh` spells ESC as `^[`."""
    if 0 in data:
        data = data.replace(b"\0", b"")
    if b"\x07" in data:
        data = _STAMP.sub(b"", data)
    if b"\x1b" in data:
        data = _without(data, b"\x1b[", _CODE, matters)
    return _without(data, b"^[[", _SPELT_CODE, matters) if b"^" in data else data


def _without(data: bytes, lead: bytes, code: re.Pattern[bytes], matters: Callable[[bytes], bool]) -> bytes:
    """Works on the coloured blocks alone: a pattern over the whole log would cost more than the scan."""
    parts, done, end = [], 0, 0
    while (first := data.find(lead[0], end)) >= 0:
        start = data.rfind(b"\n", 0, first) + 1
        end = data.find(b"\n", data.rfind(lead[0], first, first + 4096)) + 1 or len(data)
        if lead in (block := data[start:end]) and matters(block):
            block = block.replace(lead[:-1] + b"(B", b"")  # Part of `tput sgr0`.
            parts += [data[done:start], code.sub(b"", _without_frequent_codes(block, lead, code))]
            done = end
    return b"".join([*parts, data[done:]]) if parts else data


def _without_frequent_codes(block: bytes, lead: bytes, code: re.Pattern[bytes]) -> bytes:
    """Test runners colour every dot. Where codes are that dense, `replace` is many times faster."""
    for _ in range(4):
        if len(block) < 1024 or block.count(lead[0], 0, 512) <= 16 or not (first := code.search(block)):
            break
        block = block.replace(first[0], b"")
    return block
