"""Headless Chromium at a farm's dashboard."""

import os

from selenium import webdriver
from selenium.webdriver.common.by import By

from support.environment import tool
from support.farm import wait_for
from support.web import address_of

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
    return webdriver.Chrome(service=webdriver.chrome.service.Service(tool("chromedriver")), options=options)


class Browser:
    def __init__(self, driver, farm):
        self.driver = driver
        self.farm = farm
        self.url = address_of(farm)

    def load(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        wait_for(lambda: self.texts("main:not([aria-busy])"), "the page")

    def sign_in(self):
        self.load(self.farm.out("dashboard"))

    def open(self, route):
        self.load(f"{self.url}#/{route}")

    @property
    def route(self):
        return self.driver.current_url.split("#/")[1]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText ?? e.textContent)"
        return self.driver.execute_script(script, selector)

    def labels(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getAttribute('aria-label'))"
        return self.driver.execute_script(script, selector)

    def text(self):
        return " ".join(self.texts("body")[0].split())

    def await_text(self, *parts):
        wait_for(lambda: all(part in self.text() for part in parts), f"{parts} on the page")

    def follow(self, text):
        """Follows the first link with this text, and waits for its view."""
        self.act(lambda: self.driver.find_element(By.PARTIAL_LINK_TEXT, text).click())

    def fill(self, **fields):
        """Types into a form, and presses Enter."""
        for name, value in fields.items():
            field = self.driver.find_element(By.NAME, name)
            field.clear()
            field.send_keys(value)
        self.act(lambda: field.send_keys(webdriver.Keys.ENTER))

    def act(self, action):
        """Waits until the action has led to a new view."""
        self.driver.execute_script("document.querySelector('main h1').isOld = true")
        action()
        wait_for(lambda: self.driver.execute_script("return !document.querySelector('main h1').isOld"), "a new view")

    def focus(self, selector):
        self.driver.execute_script("document.querySelector(arguments[0]).focus()", selector)

    def press(self, *keys):
        """The name of what has the focus afterwards."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        return self.driver.execute_script("const e = document.activeElement; return e.ariaLabel ?? e.textContent")

    def faults(self):
        """Errors of scripts, and whatever the content policy has blocked. Refused calls are no faults."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
