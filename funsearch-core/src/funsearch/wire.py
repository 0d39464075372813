"""How data crosses between processes and into the store: JSON, then the bytes of its arrays. Never pickle.

A message is the length of its JSON part (4 bytes, little-endian), that part, and the arrays' bytes.
In the JSON, `{"$array": [dtype, shape, offset]}` stands for an array and `{"$bytes": [size, offset]}`
for a string of bytes.
"""

import json
import math
from typing import IO, Any

import numpy as np

LENGTH_BYTES = 4
# Parsed JSON takes up to 30 times its size in memory, so its limit is lower than a whole message's.
MAX_JSON_BYTES = 16 * 2**20
_DTYPES = {np.dtype(code).str for code in "?bBhHiIqQefdFD"}


def encode(value: object) -> bytes:
    """Raises TypeError for anything but JSON values, numeric arrays and bytes."""
    buffers: list[bytes] = []
    offset = 0

    def stand_in(item: object) -> object:
        nonlocal offset
        if isinstance(item, np.bool_ | np.integer):
            return item.item()
        if isinstance(item, np.floating):
            return float(item)
        if isinstance(item, bytes):
            mark: object = {"$bytes": [len(item), offset]}
            buffers.append(item)
        elif isinstance(item, np.ndarray) and item.dtype.str in _DTYPES:
            mark = {"$array": [item.dtype.str, item.shape, offset]}
            buffers.append(item.tobytes())
        else:
            raise TypeError(f"a {type(item).__name__} is neither a JSON value nor a numeric array")
        offset += len(buffers[-1])
        return mark

    text = json.dumps(value, default=stand_in, separators=(",", ":")).encode()
    return b"".join([len(text).to_bytes(LENGTH_BYTES, "little"), text, *buffers])


def decode(message: bytes) -> Any:
    """Safe on any bytes: raises ValueError, and takes memory in proportion to the message."""
    end = LENGTH_BYTES + int.from_bytes(message[:LENGTH_BYTES], "little")
    if end > len(message):
        raise ValueError("the message is cut short")
    if end > MAX_JSON_BYTES:
        raise ValueError(f"the message has over {MAX_JSON_BYTES // 2**20} MB of JSON")
    position = end

    def take(size: int, offset: int) -> memoryview:
        # Each byte is used once, or a small message could stand for many large copies.
        nonlocal position
        if size < 0 or end + offset != position or position + size > len(message):
            raise ValueError("an array lies outside the message")
        position += size
        return memoryview(message)[position - size : position]

    def restore(mapping: dict[str, Any]) -> object:
        if len(mapping) == 1 and "$bytes" in mapping:
            return bytes(take(*mapping["$bytes"]))
        if len(mapping) == 1 and "$array" in mapping:
            dtype, shape, offset = mapping["$array"]
            if dtype not in _DTYPES or len(shape) > 32 or not all(0 <= n <= 2**31 for n in shape):
                raise ValueError("an array has a wrong type or shape")
            size = math.prod(shape) * np.dtype(dtype).itemsize
            return np.frombuffer(take(size, offset), dtype).reshape(shape).copy()
        return mapping

    try:
        return json.loads(message[LENGTH_BYTES:end], object_hook=restore)
    except (TypeError, RecursionError, OverflowError) as error:
        raise ValueError(f"the message is malformed: {error}") from None


def framed(message: bytes) -> bytes:
    """A message with its length in front, for a pipe."""
    return len(message).to_bytes(LENGTH_BYTES, "little") + message


def write(pipe: IO[bytes], value: object) -> None:
    pipe.write(framed(encode(value)))
    pipe.flush()


def read(pipe: IO[bytes]) -> Any:
    """The next value from one of our own processes. Raises EOFError if it has gone."""
    size = int.from_bytes(pipe.read(LENGTH_BYTES), "little")
    message = pipe.read(size)
    if not message or len(message) < size:
        raise EOFError
    return decode(message)
