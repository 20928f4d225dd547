"""Headless Chromium for local files, driven through a pipe, so that no port is opened."""

import fcntl
import json
import os
import select
import shutil
import subprocess

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
_PATIENCE = 120  # seconds, for a busy machine


class Browser:
    def __init__(self, profile):
        their_input, self._commands = os.pipe()
        self._answers, their_output = os.pipe()
        theirs = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_input, their_output)]
        flags = [*_FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium reads descriptor 3 and writes 4.
        command = ["bash", "-c", 'exec "$@" 3<&{} 4>&{}'.format(*theirs), "bash", CHROMIUM, *flags, "about:blank"]
        self._process = subprocess.Popen(command, pass_fds=theirs, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for end in (their_input, their_output, *theirs):
            os.close(end)
        self._unread = b""
        self._count = 0
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self._commands)  # it ends when its pipe does
        try:
            self._process.wait(_PATIENCE)
        finally:
            self._process.kill()
            os.close(self._answers)

    def call(self, method, **params):
        self._count += 1
        command = {"id": self._count, "method": method, "params": params} | self._session
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (message := self._next()).get("id") != self._count:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _next(self):
        while b"\0" not in self._unread:
            assert select.select([self._answers], [], [], _PATIENCE)[0], "Chromium does not answer"
            chunk = os.read(self._answers, 1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, file, fragment="", *, width=1280, height=900, scheme="light", script=True):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setScriptExecutionDisabled", value=not script)
        for url in ("about:blank", file.as_uri() + fragment):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not self.heard("Page.loadEventFired"):
                self.events.append(self._next())

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector="body"):
        """What can be read of an element, without what is folded or hidden."""
        return self.value(f"document.querySelector({json.dumps(selector)}).innerText")

    def navigate_by(self, act):
        """Does something that changes the address's fragment, and waits until the page has heard of it."""
        self.value("void (window.moved = new Promise(done => addEventListener('hashchange', () => done())))")
        act()
        self.value("moved")

    def click(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    @property
    def complaints(self):
        """Errors of the script, and whatever the page's policy had to block."""
        return self.heard("Runtime.exceptionThrown") + self.heard("Log.entryAdded")

    @property
    def fetched(self):
        return [event["request"]["url"] for event in self.heard("Network.requestWillBeSent")]
