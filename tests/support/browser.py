"""Headless Chromium, for local pages. It needs chromium, chromium-driver and python3-selenium."""

import base64
import os
import shutil
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]


class Browser:
    def __init__(self) -> None:
        from selenium import webdriver
        options: Any = webdriver.ChromeOptions()
        options.binary_location = str(shutil.which("chromium"))
        # As root, Chromium does not start with its sandbox.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = webdriver.chrome.service.Service(str(shutil.which("chromedriver")))
        self.driver: Any = webdriver.Chrome(options=options, service=service)

    def close(self) -> None:
        self.driver.quit()

    def open(self, page: Path, width: int = 1280, dark: bool = False, scripts: bool = True) -> None:
        send = self.driver.execute_cdp_cmd
        send("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        send("Emulation.setDeviceMetricsOverride",
             {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        send("Emulation.setEmulatedMedia",
             {"features": [{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})
        self.driver.get(page.resolve().as_uri())

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def each(self, selector: str, expression: str = "e.innerText") -> Any:
        """The value of a JavaScript expression for each visible element `e`."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            f".filter(e => e.getClientRects().length).map(e => {expression})", selector)

    def complaints(self) -> list[str]:
        """What the console has said since the last call: errors, and refused requests."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def picture(self, top: float, height: float) -> bytes:
        clip = {"x": 0, "y": top, "width": self.each("html", "innerWidth")[0], "height": height}
        shot = self.driver.execute_cdp_cmd(
            "Page.captureScreenshot", {"captureBeyondViewport": True, "clip": {**clip, "scale": 1}})
        return base64.b64decode(shot["data"])
