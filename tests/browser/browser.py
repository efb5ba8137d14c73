"""Headless Chromium at a farm's dashboard."""

import contextlib
import os
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By

from support.environment import tool
from support.farm import wait_for

# Longer than a live view's pause, and shorter than what the page waits for an answer.
PAUSE_MS = 4900
QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def start_chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for option in [*QUIET, f"--user-data-dir={profile}", "--window-size=1280,900"]:
        options.add_argument(option)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # For the tests' own proxy.
    options.accept_insecure_certs = True
    driver = webdriver.Chrome(service=webdriver.chrome.service.Service(tool("chromedriver")), options=options)
    clock = Path(__file__).with_name("clock.js").read_text()
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": clock})
    return driver


class Browser:
    def __init__(self, driver, url):
        self.driver = driver
        self.url = url

    def js(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def load(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        wait_for(lambda: self.texts("main:not([aria-busy])"), "the page")

    def open(self, route):
        """Loads the page afresh."""
        self.load(f"{self.url}#/{route}")

    def go(self, route):
        """As by editing the address of a page that is loaded."""
        self.act(lambda: self.js("location.hash = arguments[0]", f"#/{route}"))

    @property
    def route(self):
        return self.driver.current_url.split("#/")[1]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText ?? e.textContent)"
        return self.js(script, selector)

    def labels(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getAttribute('aria-label'))"
        return self.js(script, selector)

    def text(self):
        return " ".join(self.texts("body")[0].split())

    def until(self, condition, what):
        """Waits, but spares a live view its pauses."""

        def check():
            self.js("window.endTimersUpTo?.(arguments[0])", PAUSE_MS)
            return condition()

        try:
            return wait_for(check, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}; the page says: {self.text()}") from None

    def await_text(self, *parts):
        self.until(lambda: all(map(self.text().__contains__, parts)), f"{parts} on the page")

    def await_found(self, text):
        """The search's index follows a second after a job, and Enter asks again."""
        self.focus("[name=q]")

        def is_found():
            self.press(webdriver.Keys.ENTER)
            return text in "".join(self.texts("main a"))

        self.until(is_found, f"{text} to be found")

    def move_clock(self, seconds):
        """The page's timers that are no longer than that end."""
        self.js("moveClock(arguments[0])", seconds * 1000)

    def click(self, selector):
        self.driver.find_element(By.CSS_SELECTOR, selector).click()

    def push(self, text, within=""):
        """Presses the first button with this text."""
        path = f"{within}//button[. = '{text}']"
        self.until(lambda: self.driver.find_elements(By.XPATH, path), f"the button {text}")[0].click()

    def dialog(self):
        """What the dialog says once it has its answer, or nothing once it has closed."""
        wait_for(lambda: not self.texts("dialog [aria-busy=true]"), "the dialog")
        return " ".join(" ".join(self.texts("dialog[open]")).split())

    def ask(self, action, within=""):
        """Opens an action's dialog."""
        self.push(f"{action}…", within)
        return self.dialog()

    def confirm(self, **fields):
        self.type(fields)
        self.click("dialog [type=submit]")
        return self.dialog()

    def dismiss(self):
        self.push("Close", "//dialog")
        wait_for(lambda: not self.texts("dialog"), "the dialog to go")

    def repeat_enter(self):
        """As a keyboard does while the key is held down."""
        key = {"key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": True}
        self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "keyDown", **key})

    def click_again(self, selector):
        """The second half of a double click that began on something else."""
        box = self.js("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)
        click = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left", "clickCount": 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **click})

    def is_in_view(self, selector):
        """Whether all of each such element is."""
        script = """return [...document.querySelectorAll(arguments[0])].map((e) => e.getBoundingClientRect()).map(
            (r) => r.width > 0 && r.left >= 0 && r.top >= 0 && r.right <= innerWidth && r.bottom <= innerHeight + 1)"""
        return set(self.js(script, selector)) == {True}

    def drawn(self, selector, side):
        """The words that the style sheet puts "before" or "after" each such element."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].map((e) => getComputedStyle(e, arguments[1]).content)"
        )
        return [text.strip('" ') for text in self.js(script, selector, f"::{side}") if text != "none"]

    @contextlib.contextmanager
    def screen(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    @contextlib.contextmanager
    def another_tab(self):
        first = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        try:
            yield
        finally:
            self.driver.close()
            self.driver.switch_to.window(first)

    def follow(self, text):
        """Follows the first link with this text, and waits for its view."""
        self.act(lambda: self.driver.find_element(By.PARTIAL_LINK_TEXT, text).click())

    def type(self, fields):
        """Pastes, since a token takes a second to type."""
        for name, value in fields.items():
            self.js("const [field] = document.getElementsByName(arguments[0]); field.focus(); field.select()", name)
            self.driver.execute_cdp_cmd("Input.insertText", {"text": value})

    def fill(self, **fields):
        """Types into a form, presses Enter, and waits for the view."""
        self.type(fields)
        self.act(lambda: self.press(webdriver.Keys.ENTER))

    def act(self, action):
        """Waits until the action has led to a new view."""
        self.js("document.querySelector('main h1').isOld = true")
        action()
        wait_for(lambda: self.js("return !document.querySelector('main h1').isOld"), "a new view")

    def focus(self, selector):
        self.js("document.querySelector(arguments[0]).focus()", selector)

    def press(self, *keys):
        """The name of what has the focus afterwards."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        return self.js("const e = document.activeElement; return e.ariaLabel ?? e.textContent")

    def faults(self):
        """Errors of scripts, and whatever the content policy has blocked. Refused calls are no faults."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
