"""A real Chromium, driven over its DevTools pipe, so that neither a driver nor a port is needed."""

import base64
import json
import os
import select
import subprocess
import tempfile
from contextlib import contextmanager, suppress

from support import require_program

_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_PATIENCE = 180
_SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def chromium():
    program = require_program("chromium")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *_FLAGS, *as_root]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(20)
                process.kill()


class Browser:
    """One tab."""

    def __init__(self, process):
        self._process, self._unread, self._sent, self._session, self._events = process, bytearray(), 0, None, []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Network", "Log"):
            self.send(f"{domain}.enable")

    def open(self, path, *, width=1200, height=900, scheme="light", scale=1):
        self.send("Page.navigate", url="about:blank")
        self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self.send("Page.navigate", url=path.resolve().as_uri())
        self.evaluate(
            "new Promise(done => document.readyState == 'complete' ? done() : addEventListener('load', done))"
        )

    def evaluate(self, expression):
        """The expression's value. It runs from the debugger, to which the page's security policy does not apply."""
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply["result"]
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def click(self, selector):
        """Click with the mouse, so that a covered or hidden element cannot pass."""
        element = f"document.querySelector({json.dumps(selector)})"
        centre = f"(box => [box.x + box.width / 2, box.y + box.height / 2])({element}.getClientRects()[0])"
        place = None
        for _ in range(10):  # What comes into sight is laid out only then, which moves its neighbours.
            self.evaluate(f"{element}.scrollIntoView({{block: 'center'}}); {_SETTLED}")
            if place == (place := self.evaluate(centre)):
                break
        x, y = place
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.evaluate(_SETTLED)

    def follow(self, selector):
        """Click a link, and give the text of its target, which must have come into sight."""
        self.click(selector)
        top = self.evaluate("document.querySelector(':target').getBoundingClientRect().top / innerHeight")
        assert 0 <= top < 1, f"the target of {selector} is out of sight"
        return self.texts(":target")[0]

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    @property
    def requests(self):
        """The addresses that the page has asked for, its own included."""
        return [e["params"]["request"]["url"] for e in self._events if e["method"] == "Network.requestWillBeSent"]

    @property
    def complaints(self):
        """What the browser has logged about the page, such as breaches of its security policy."""
        return [e["params"]["entry"]["text"] for e in self._events if e["method"] == "Log.entryAdded"]

    def send(self, method, **params):
        self._sent += 1
        session = {"sessionId": self._session} if self._session else {}
        command = {"id": self._sent, "method": method, "params": params, **session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._sent:
            assert message.get("method") != "Page.javascriptDialogOpening", "the page ran a script"
            self._events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while (end := self._unread.find(0)) < 0:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has exited"
            self._unread += chunk
        message = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        return message
