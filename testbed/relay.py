"""Run a search whose model is whoever answers files: `python -m testbed.relay FOLDER funsearch run capset ...`.

Each request becomes FOLDER/K.prompt for the K-th sample, once for each completion that it asks for, and waits for
FOLDER/K.reply. The command sees an ordinary hosted model, so any release can be run with its own defaults.
"""

import itertools
import subprocess
import sys
import threading
import time
from pathlib import Path

from testbed.mock_model import MockModel


def relay(folder, command):
    folder.mkdir(parents=True)
    numbers, replies, turn = itertools.count(1), [], threading.Lock()

    def wait_for_replies(_, body):
        prompt = "\n\n".join(message["content"] for message in body["messages"])
        asked = [folder / f"{next(numbers)}.prompt" for _ in range(body.get("n", 1))]
        for path in asked:
            path.write_text(prompt)
        answers = [path.with_suffix(".reply") for path in asked]
        while not all(path.exists() and path.stat().st_size for path in answers):
            time.sleep(0.5)
        with turn:
            replies.extend(path.read_text() for path in answers)
            return model.respond("chat", body, None)

    with MockModel(replies.__getitem__, intercept=wait_for_replies) as model:
        settings = folder / "model.toml"
        settings.write_text(
            f'[[models]]\nname = "openai/relayed"\napi_base = "{model.url}"\nrequest_timeout = "2h"\n'
        )
        return subprocess.run([*command, "--config", settings]).returncode


if __name__ == "__main__":
    sys.exit(relay(Path(sys.argv[1]), sys.argv[2:]))
