"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess

CHROMIUM = shutil.which("chromium")
_FLAGS = [
    "--headless",
    "--no-sandbox",  # It cannot start as root otherwise, and opens only the tests' own files.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self, profile):
        # Chromium reads commands from descriptor 3, and answers on 4.
        launch = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*launch, CHROMIUM, *_FLAGS, f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread = b""
        self._sent = 0
        self._session = {}
        self._events = []
        page = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **page, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self._call(f"{domain}.enable")
        screen = {"width": 1500, "height": 950, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **screen)

    def close(self):
        self._process.stdin.close()  # It leaves when its pipe ends.
        self._process.wait(60)
        self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _call(self, method, **params):
        self._sent += 1
        command = {"id": self._sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def events(self, method):
        """Those since the page was opened."""
        return [event["params"] for event in self._events if event["method"] == method]

    def open(self, path):
        self._events.clear()
        self._call("Page.navigate", url=path.absolute().as_uri())
        while not self.events("Page.loadEventFired"):
            self._receive()

    def evaluate(self, script):
        answer = self._call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        assert not self.events("Runtime.exceptionThrown"), self.events("Runtime.exceptionThrown")
        return answer["result"].get("value")

    def each(self, selector, script):
        """`script`, for each element `e` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {script})"
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def mouse(self, event, x, y, **more):
        self._call("Input.dispatchMouseEvent", type=event, x=x, y=y, **more)

    def drag(self, start, end):
        for event, point in [("Pressed", start), ("Moved", end), ("Released", end)]:
            self.mouse(f"mouse{event}", *point, button="left", clickCount=1)

    def click(self, selector, text=""):
        """Clicks, with the mouse, the first element that matches and holds `text`."""
        boxes = zip(self.boxes(selector), self.texts(selector))
        box = next(box for box, content in boxes if text in content)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)

    def type(self, text):
        self._call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])
