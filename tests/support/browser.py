"""Finds a Chromium for the tests. `python -m tests.support.browser` installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
INSTALLERS = {
    "apt-get": [["apt-get", "update"], ["apt-get", "install", "--yes", "chromium"]],
    "dnf": [["dnf", "install", "--assumeyes", "chromium"]],
    "apk": [["apk", "add", "chromium"]],
}
REMEDY = "Install Chromium, or set CALLSHEET_CHROMIUM to its program."


def find(playwright):
    if chosen := os.environ.get("CALLSHEET_CHROMIUM"):
        if not (program := shutil.which(chosen)):
            raise SystemExit(f"CALLSHEET_CHROMIUM is {chosen}, which is not a program.")
        return program
    own = playwright.chromium.executable_path
    return next(filter(None, map(shutil.which, PROGRAMS)), own if Path(own).exists() else None)


def launch(playwright):
    if not (program := find(playwright)):
        raise RuntimeError(f"There is no browser. Run `python -m tests.support.browser`. {REMEDY}")
    return playwright.chromium.launch(executable_path=program, args=QUIET)


def install():
    print("No Chromium found. Downloading Playwright's.", file=sys.stderr)
    if subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"]).returncode == 0:
        return
    manager = next(filter(shutil.which, INSTALLERS), None)
    if not manager or os.geteuid() != 0:
        raise SystemExit(f"The download failed. {REMEDY}")
    print(f"The download failed. As root, installing the system's chromium with {manager}.", file=sys.stderr)
    for command in INSTALLERS[manager]:
        subprocess.run(command, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def main():
    with sync_playwright() as playwright:
        if not find(playwright):
            install()
        launch(playwright).close()
        print(f"The tests use {find(playwright)}.", file=sys.stderr)


if __name__ == "__main__":
    main()
