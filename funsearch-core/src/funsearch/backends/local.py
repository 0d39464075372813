"""llama.cpp on this machine: `local` for SmolLM2-360M-Instruct, or any GGUF file or OWNER/REPO/FILE.gguf."""

import os
import secrets
import string
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from funsearch import Backend, ModelError, ModelSettings, Price, PromptTooLong, Request, Response, hookimpl

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
_SAMPLES_A_PROMPT = 4
_PROMPT_TOKENS = 2048
# A line that is not indented means that the function has ended.
_FUNCTION_ENDS = [f"\n{first}" for first in string.ascii_letters + "#@_`\"'<"]


@hookimpl
def funsearch_backend(model: str, settings: ModelSettings) -> Backend | None:
    if settings.api_base or (model != "local" and not model.lower().endswith(".gguf")):
        return None
    chat = bool(settings.chat)
    max_tokens = settings.max_tokens or (1024 if chat else 128)
    slots = (settings.samples_per_prompt or _SAMPLES_A_PROMPT) * (settings.concurrency or 1)
    threads = settings.threads or os.cpu_count() or 1
    prompt_tokens = settings.options.get("prompt_tokens", _PROMPT_TOKENS)
    server = _server(str(_model_file(model)), slots, slots * (prompt_tokens + max_tokens), threads)
    executor = ThreadPoolExecutor(settings.concurrency or 1)
    return Backend(
        # llama.cpp crashes if Python exits during a request, and Python waits for an executor's threads.
        lambda request: executor.submit(_complete, server, settings, request).result(),
        chat=chat,
        price=Price(0, 0),
        concurrency=1,
        max_tokens=max_tokens,
        samples_per_prompt=_SAMPLES_A_PROMPT,
        cores=threads,
    )


def _complete(server: Any, settings: ModelSettings, request: Request) -> Response:
    body = {
        "temperature": 1.0 if settings.temperature is None else settings.temperature,
        **settings.options,
        "n": request.n,
        "max_tokens": request.max_tokens,
        "seed": request.seed,
        # The answer's usage counts only its first choice. This lists every choice's tokens.
        "n_probs": 1,
        "post_sampling_probs": True,
    }
    if settings.chat:
        answer = server.handle_chat_completions(
            {**body, "messages": [{"role": "user", "content": request.prompt}]}
        )
    else:
        answer = server.handle_completions(
            {**body, "prompt": request.prompt, "stop": [*request.stop, *_FUNCTION_ENDS]}
        )
    if error := answer.get("error"):
        kind = PromptTooLong if error["type"] == "exceed_context_size_error" else ModelError
        raise kind(f"llama.cpp refused the request: {error['message']}")
    choices = answer["choices"]
    texts = [(choice["message"]["content"] if settings.chat else choice["text"]) or "" for choice in choices]
    output_tokens = sum(len((choice.get("logprobs") or {}).get("content", ())) for choice in choices)
    cut_off = [at for at, choice in enumerate(choices) if choice["finish_reason"] == "length"]
    return Response(texts, answer["usage"]["prompt_tokens"], output_tokens, cut_off=cut_off)


@cache
def _server(path: str, slots: int, context: int, threads: int) -> Any:
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = path
    parameters.n_parallel, parameters.n_ctx = slots, context
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads
    parameters.cache_ram_mib = 0
    parameters.verbosity = -1
    # It always opens a port on loopback, which other users of this machine must not be able to use.
    parameters.api_keys, parameters.ui = [secrets.token_hex()], False
    try:
        return xllamacpp.Server(parameters)
    except RuntimeError as error:
        raise ModelError(
            f"llama.cpp cannot load {path} ({error}); check that it is a whole GGUF file"
        ) from None


def _model_file(model: str) -> Path:
    import huggingface_hub as hub

    if model != "local" and Path(model).expanduser().is_file():
        return Path(model).expanduser()
    parts = model.removeprefix("hf://").split("/", 2)
    if model != "local" and (len(parts) < 3 or parts[0] in ("", ".", "..", "~") or Path(parts[0]).is_dir()):
        raise ModelError(
            f"there is no file {model}; name a GGUF file, or one on the Hub as OWNER/REPO/FILE.gguf"
        )
    try:
        if model == "local":
            return _default_model()
        return Path(hub.hf_hub_download("/".join(parts[:2]), parts[2]))
    except Exception as error:  # The Hub's client raises the errors of whichever HTTP library it uses.
        raise ModelError(
            f"cannot fetch {DEFAULT_REPOSITORY if model == 'local' else model} from Hugging Face "
            f"({str(error).strip().partition(chr(10))[0]}); check the name and the network, set HF_HOME to "
            "a folder that can be written, or name a GGUF file with --model"
        ) from None


def _default_model() -> Path:
    import huggingface_hub as hub
    from filelock import FileLock

    path = hub.cached_assets_path("funsearch") / f"{DEFAULT_REPOSITORY.partition('/')[2]}-Q8_0.gguf"
    if not path.exists():
        from funsearch.backends.gguf_export import write_gguf

        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                print(f"Fetching {DEFAULT_REPOSITORY} (730 MB, once).", file=sys.stderr)
                for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
                    folder = Path(hub.hf_hub_download(DEFAULT_REPOSITORY, name)).parent
                write_gguf(folder, path.with_suffix(".new"))
                path.with_suffix(".new").rename(path)
    return path
