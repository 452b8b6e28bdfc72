"""Chromium with no network, driven through its DevTools pipe."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking "
FLAGS += "disable-component-update disable-sync remote-debugging-pipe"
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowRight": 39}
PATIENCE_MS = 30_000


class Tab:
    def __init__(self, process):
        self._process, self._numbers, self._unread = process, count(1), b""
        self._session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Page", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != number:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, view="", width=1280, theme="light"):
        """Returns once a report has drawn its first view."""
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        for address in ("about:blank", f"{path.as_uri()}#{view}"):
            self.events.clear()
            self.call("Page.navigate", url=address)
            while all(event.get("method") != "Page.loadEventFired" for event in self.events):
                self.events.append(self._receive())
        self.until("!document.querySelector('#data') || document.querySelector('.shown')")

    def until(self, condition):
        script = f"""new Promise((resolve, reject) => {{
            setTimeout(reject, {PATIENCE_MS}, new Error("it never held"));
            const look = () => ({condition}) ? resolve() : setTimeout(look, 10);
            look();
        }})"""
        self.evaluate(script)

    def each(self, selector, expression="each.innerText"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(each => {expression})")

    def text(self, selector):
        return " ".join(" ".join(self.each(selector)).split())

    def click(self, selector):
        """With the mouse, so that it misses what is hidden or covered."""
        x, y = self.evaluate(f"""{{
            const target = document.querySelector({json.dumps(selector)});
            target.scrollIntoView({{block: "center", inline: "center"}});
            const box = target.getClientRects()[0];
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            stroke = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            typed = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=typed, **stroke)
            self.call("Input.dispatchKeyEvent", type="keyUp", **stroke)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def evaluate(self, script):
        done = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in done, (script, done, self.messages)
        return done["result"].get("value")

    @property
    def messages(self):
        """Errors, but for footage that was looked for beside the page and is not there."""
        kinds = "Log.entryAdded", "Runtime.exceptionThrown"
        logged = [json.dumps(e["params"]) for e in self.events if e.get("method") in kinds]
        return [text for text in logged if "ERR_FILE_NOT_FOUND" not in text]

    def _receive(self):
        while b"\0" not in self._unread:
            block = self._process.stdout.read(1 << 16)
            assert block, "Chromium has ended"
            self._unread += block
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def browser(profile, seconds=900):
    command = ["chromium", *(f"--{flag}" for flag in FLAGS.split()), f"--user-data-dir={profile}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    # It reads descriptor 3 and writes 4.
    piped = ["sh", "-c", f'exec timeout {seconds} "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command]
    with subprocess.Popen(piped, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        try:
            yield Tab(run)
        finally:
            run.terminate()
