"""A local file in headless Chromium, driven through its DevTools pipe with real input events."""

import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path

PATIENCE = 180
FLAGS = ("--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars",
         "--disable-background-networking", "--disable-component-update", "--disable-breakpad",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe")
if os.geteuid() == 0:
    FLAGS += ("--no-sandbox",)  # Chromium refuses root otherwise


class Page:
    """`errors` gathers exceptions, console messages and dialogs; `requests`, what was fetched."""

    def __init__(self, chromium, path, width=1280, height=1100):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # The browser takes commands on descriptor 3 and answers on 4.
        self.browser = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", chromium, *FLAGS,
             f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            start_new_session=True, env=os.environ | {"TMPDIR": self.profile.name})
        self.url, self.size = Path(path).resolve().as_uri(), {"width": width, "height": height}
        self.unread, self.last_id, self.session = b"", 0, {}
        self.errors, self.requests, self.is_loaded = [], [], False

    def __enter__(self):
        try:
            self.load()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self.browser.pid, signal.SIGKILL)
        self.browser.communicate()
        self.profile.cleanup()

    def load(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False,
                  **self.size)
        self.call("Page.navigate", url=self.url)
        while not self.is_loaded:
            self.receive()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.browser.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            piece = self.browser.stdout.read(1 << 20)
            assert piece, "Chromium has gone"
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                      "Page.javascriptDialogOpening"):
            self.errors.append(message["params"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self.is_loaded |= method == "Page.loadEventFired" and self.url in self.requests
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def box(self, selector):
        return self.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def drag(self, selector, start, end, down=None):
        """`start` and `end` are shares of the element's width; `down` is pixels from its top."""
        box = self.box(selector)
        y = box["top"] + (box["height"] / 2 if down is None else down)
        for kind, share in zip(("Moved", "Pressed", "Moved", "Released"), (start, start, end, end)):
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1,
                      x=box["left"] + share * box["width"], y=y)

    def click(self, selector, across=0.5, down=None):
        self.drag(selector, across, across, down)

    def press(self, *keys):
        for key in keys:
            code = {"Tab": 9, "Enter": 13}.get(key, 0)  # the browser's own actions go by this
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def type(self, selector, text):
        self.click(selector, 0.1)
        self.evaluate(f"document.querySelector({selector!r}).select()")
        self.call("Input.insertText", text=text)
