"""Chromium with no network, driven through its DevTools pipe."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking "
FLAGS += "disable-component-update disable-sync remote-debugging-pipe"


class Tab:
    def __init__(self, process):
        self._process, self._numbers, self._unread = process, count(1), b""
        self._session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Page"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != number:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while all(event.get("method") != "Page.loadEventFired" for event in self.events):
            self.events.append(self._receive())

    def evaluate(self, script):
        done = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    @property
    def messages(self):
        logged = (event for event in self.events if event.get("method") == "Log.entryAdded")
        return [event["params"]["entry"]["text"] for event in logged]

    def _receive(self):
        while b"\0" not in self._unread:
            block = self._process.stdout.read(1 << 16)
            assert block, "Chromium has ended"
            self._unread += block
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def browser(profile, seconds=180):
    command = ["chromium", *(f"--{flag}" for flag in FLAGS.split()), f"--user-data-dir={profile}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    # It reads descriptor 3 and writes 4.
    piped = ["sh", "-c", f'exec timeout {seconds} "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command]
    with subprocess.Popen(piped, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        try:
            yield Tab(run)
        finally:
            run.terminate()
