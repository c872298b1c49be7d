"""One launch of a server: python driver.py JOB.json SERVER ARGUMENTS. It starts, asks and stops the server.

Results go to standard output, and the server's log to standard error. `jobs.py` writes the job.
This imports nothing of ours, so that it starts at once and adds nothing to the server's peak memory.
"""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

ADDRESS = re.compile(rb"listening on (\w+)://([^\s:]+):(\d+)")
ERROR = re.compile(rb"(?:^error | E ).*")
TRIAL_TOKENS = 256  # saved first, to foresee the size of a slot file
PROBES, TOP_TOKENS = 64, 40
GREEDY = {"temperature": 0, "return_tokens": True}
Json = dict[str, Any]


class Failure(Exception):
    """The launch cannot go on. The message says why."""


class Server:
    """A server that we started. We learn its port from its own log, so we never talk to another."""

    def __init__(self, words: list[str], key: str) -> None:
        self.key = key
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.address: tuple[bytes, ...] | None = None
        self.errors: list[str] = []
        self.has_started = threading.Event()
        self.log_reader = threading.Thread(target=self._pass_log_on)
        self.log_reader.start()

    def wait_until_ready(self) -> None:
        self.has_started.wait()
        if self.address is None:
            ending = f"llama-server ended with status {self.process.wait()} before it was ready."
            raise Failure(" ".join([ending, *self.errors[:1]]))
        if self.address[:2] != (b"http", b"127.0.0.1") or self.address[2] == b"0":
            raise Failure("llama-server does not say that it listens on a free port of 127.0.0.1, by HTTP.")
        while self._exchange("/health", None)[0] == http.client.SERVICE_UNAVAILABLE:
            time.sleep(0.02)

    def ask(self, path: str, body: Json | None = None) -> Json:
        status, text = self._exchange(path, body)
        if status != http.client.OK:
            cause = re.search(rb'"message": ?"([^"]{1,200})', text)
            raise Failure(
                f"llama-server answered {path} with {status}: {cause[1].decode() if cause else '?'}"
            )
        return dict(json.loads(text.decode(errors="replace")))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log_reader.join(5)

    def _exchange(self, path: str, body: Json | None) -> tuple[int, bytes]:
        assert self.address
        connection = http.client.HTTPConnection("127.0.0.1", int(self.address[2]))  # which knows no proxy
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        try:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        except (OSError, http.client.HTTPException):
            raise Failure(f"llama-server broke off during {path}. It may have crashed.") from None
        finally:
            connection.close()

    def _pass_log_on(self) -> None:
        for line in self.process.stdout or []:
            os.write(2, line)
            if error := ERROR.search(line):
                self.errors.append(error[0].removeprefix(b" E ").decode(errors="replace").strip())
            if self.address is None and (found := ADDRESS.search(line)):
                self.address = found.groups()
                self.has_started.set()
        self.has_started.set()


class Client:
    """Sends a job's requests. A request is a dict of `pp`, `tg` and `depth`, and each user has a slot."""

    def __init__(self, server: Server, job: Json) -> None:
        self.server, self.job = server, job
        self.users = range(job["users"])
        properties = server.ask("/props")
        self.context = properties["default_generation_settings"]["n_ctx"]
        self.slots = properties["total_slots"]
        self._check_room()
        longest = max(self._end(request) + len(self.users) * request["pp"] for request in job["requests"])
        text = Path(job["text"]).read_text(encoding="utf-8")[: 16 * (longest + 2 * PROBES)]
        tokens = server.ask("/tokenize", {"content": text, "add_special": True})["tokens"]
        if len(tokens) < 2 * PROBES:
            raise Failure(f"The text has {len(tokens)} tokens. Give --prompts one of {2 * PROBES} or more.")
        # A model copies a text that it has seen with certainty, so the check's part is in no prompt.
        end = len(tokens) - PROBES
        self.is_repeated = end < longest
        self.tokens = tokens[:end] * (longest // end + 1)
        self.unseen = tokens[end:]

    def fill(self) -> None:
        """Fill the cache to each depth, and save it if the server can and the disk has room."""
        for depth in sorted({request["depth"] for request in self.job["requests"]} - {0}):
            file = self._slot_file(depth)
            if file.exists():
                continue
            try:
                trial = self._fill_and_save(min(depth, TRIAL_TOKENS), file)
                needed = trial["n_written"] / trial["n_saved"] * depth
                if 1.2 * needed > shutil.disk_usage(file.parent).free:
                    raise Failure(f"{file.parent} lacks room for {needed / 2**20:.0f} MiB.")
                self._fill_and_save(depth, file)
            except Failure as failure:
                print(f"The cache is not saved. {failure}", file=sys.stderr)
                file.unlink(missing_ok=True)

    def measure(self) -> None:
        """Time each request, and print its rows."""
        for request in self.job["requests"]:
            replies = self._behind_full_cache(request, self._timed_reply)
            timings = [reply["timings"] for reply in replies]
            waits = [reply["ms"] - reply["timings"]["predicted_ms"] for reply in replies]
            is_refilled = request["depth"] and not self._slot_file(request["depth"]).exists()
            row = request | {"tool": "llama-server", "B": len(replies) if len(replies) > 1 else None}
            row |= {"info_refilled": int(is_refilled), "info_repeated_text": int(self.is_repeated)}
            _print(row | {"phase": "prompt", "metric": "first token", "value": mean(waits), "unit": "ms"})
            if request["tg"] > 1:  # the first token comes with the prompt
                rate = mean(1000 * (one["predicted_n"] - 1) / one["predicted_ms"] for one in timings)
                row |= {"phase": "generation", "unit": "t/s"}
                drafts = {
                    "info_drafted": sum(one.get("draft_n", 0) for one in timings),
                    "info_accepted": sum(one.get("draft_n_accepted", 0) for one in timings),
                }
                _print(row | drafts | {"metric": "generation", "value": rate})
                if len(replies) > 1:  # a server that queues its users would else seem the fastest
                    total = 1000 * len(replies) * request["tg"] / max(reply["ms"] for reply in replies)
                    _print(row | {"metric": "throughput of all users", "value": total})

    def probe(self) -> None:
        """Print each user's predictions after the timed prompt, and for the text's last tokens one by one."""
        for request in self.job["requests"]:
            for reply in self._behind_full_cache(request, self._predictions):
                _print(reply["predictions"])

    def verify(self) -> None:
        """Generate with drafts, and print for each token how much likelier the one without drafts is."""
        for request in self.job["requests"]:
            for reply in self._behind_full_cache(request, self._drafted_reply):
                _print({"drafted": reply["timings"].get("draft_n", 0), "gaps": reply["gaps"]})

    def _behind_full_cache(self, request: Json, send: Callable[[Json, int], Json]) -> list[Json]:
        """Have all users send at once. If the restored cache did not count, fill it anew and send again."""
        depth, file = request["depth"], self._slot_file(request["depth"])
        while True:
            is_restored = bool(depth) and self._restore(file)
            if depth and not is_restored:
                for user in self.users:
                    self._complete(self.tokens[:depth], user, n_predict=1, cache_prompt=False)
            with ThreadPoolExecutor(len(self.users)) as pool:
                replies = list(pool.map(lambda user: send(request, user), self.users))
            if all(reply["timings"]["prompt_n"] == max(request["pp"], 1) for reply in replies):
                return replies
            if not is_restored:
                raise Failure(
                    f"llama-server does not keep {depth} tokens cached, so that depth cannot be timed."
                )
            file.unlink()

    def _timed_reply(self, request: Json, user: int) -> Json:
        wanted = max(request["tg"], 1)
        start = time.perf_counter()
        reply = self._complete(
            self._prompt(request, user), user, n_predict=wanted, cache_prompt=bool(request["depth"])
        )
        reply["ms"] = 1000 * (time.perf_counter() - start)
        if reply["timings"]["predicted_n"] != wanted or reply.get("truncated"):
            raise Failure(
                f"llama-server did not generate all {wanted} tokens. Its -c or -n may be too small."
            )
        return reply

    def _predictions(self, request: Json, user: int) -> Json:
        prompt = self._prompt(request, user)
        count = min(PROBES, self.context - len(prompt) - 1)
        replies = [
            self._predict(prompt + self.unseen[:step], user, is_cached=bool(step or request["depth"]))
            for step in range(count)
        ]
        return {"timings": replies[0]["timings"], "predictions": list(map(_likely_tokens, replies))}

    def _drafted_reply(self, request: Json, user: int) -> Json:
        prompt = self._prompt(request, user)
        options = {"n_predict": max(request["tg"], 1), "cache_prompt": bool(request["depth"])}
        reply = self._complete(prompt, user, **GREEDY, **options)
        reply["gaps"] = []
        for step, token in enumerate(reply["tokens"]):
            alone = self._predict(prompt + reply["tokens"][:step], user, is_cached=True)
            likely = _likely_tokens(alone)
            least = min(likely.values(), default=0)
            reply["gaps"].append(likely.get(alone["tokens"][0], least) - likely.get(token, least))
        return reply

    def _predict(self, tokens: list[int], user: int, is_cached: bool) -> Json:
        return self._complete(tokens, user, **GREEDY, n_predict=1, n_probs=TOP_TOKENS, cache_prompt=is_cached)

    def _prompt(self, request: Json, user: int) -> list[int]:
        """All users share the cached text. Behind it, each has a part of the text to itself."""
        depth, length = request["depth"], max(request["pp"], 1)
        start = depth + user * request["pp"]
        return list(self.tokens[:depth] + self.tokens[start : start + length])

    def _complete(self, prompt: list[int], user: int, **options: Any) -> Json:
        fixed = {"seed": 1 + user, "ignore_eos": True, "logit_bias": [[n, False] for n in self.job["banned"]]}
        slot = user if len(self.users) <= self.slots else -1
        return self.server.ask("/completion", {"prompt": prompt, "id_slot": slot} | fixed | options)

    def _fill_and_save(self, depth: int, file: Path) -> Json:
        self._complete(self.tokens[:depth], 0, n_predict=1, cache_prompt=True)
        return self.server.ask("/slots/0?action=save", {"filename": file.name})

    def _restore(self, file: Path) -> bool:
        if not file.exists():
            return False
        try:
            for user in self.users:
                self.server.ask(f"/slots/{user}?action=restore", {"filename": file.name})
        except Failure:
            file.unlink()
        return file.exists()

    def _slot_file(self, depth: int) -> Path:
        return Path(self.job["slots"], f"{depth}.slot")

    def _end(self, request: Json) -> int:
        return int(request["depth"] + max(request["pp"], 1) + request["tg"])

    def _check_room(self) -> None:
        needed = max(map(self._end, self.job["requests"]))
        if needed >= self.context:
            raise Failure(
                f"A request takes {needed} tokens, and a slot of llama-server holds {self.context}. "
                "Raise its -c, as far as the model allows, or ask for less."
            )
        if len(self.users) > self.slots and any(request["depth"] for request in self.job["requests"]):
            raise Failure(
                f"At a depth, each user needs a slot, and llama-server has {self.slots}. Raise its -np."
            )


def _likely_tokens(reply: Json) -> dict[int, float]:
    """Return their log probabilities. The server gives none with a token that is a part of a character."""
    [first, *_] = reply.get("completion_probabilities") or [{}]
    return {token["id"]: token["logprob"] for token in first.get("top_logprobs", [])}


def _print(result: object) -> None:
    print(json.dumps(result))


def main(job_file: str, *words: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    server = Server(list(words), job["key"])
    try:
        server.wait_until_ready()
        getattr(Client(server, job), job["task"])()
    finally:
        server.stop()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Failure as failure:
        sys.exit(str(failure))
