"""A reader's first minutes, in real JupyterLab and Chromium, on a copy of one chapter."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from book import ROOT, chapters, read

(CHAPTER,) = chapters(["7a"])
PATIENCE = 120  # seconds


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


@pytest.fixture
def source(tmp_path):
    """The chapter's .py in a scratch checkout, older than its .ipynb as after `make notebooks`."""
    folder = tmp_path / "checkout" / "notebooks"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "pyproject.toml", folder.parent)
    for suffix in (".py", ".ipynb"):
        shutil.copy(CHAPTER.with_suffix(suffix), folder)
    os.utime(folder / CHAPTER.name, (time.time() - 60,) * 2)
    return folder / CHAPTER.name


@pytest.fixture
def address(source, tmp_path):
    """The chapter's address on a loopback server that has none of the user's settings."""
    settings = tmp_path / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # Draw the cells that are off the screen too, so that the tests can find them.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    token = secrets.token_hex()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
    }

    def announced_url():
        texts = [file.read_text() for file in tmp_path.glob("runtime/jpserver-*.json")]
        return any(texts) and json.loads(texts[0])["url"]

    with subprocess.Popen(command, cwd=source.parent.parent, env=environment) as server:
        try:
            url = wait_for(announced_url, "JupyterLab to start")
            yield f"{url}lab/tree/notebooks/{source.stem}.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page(address):
    """The chapter, open and with an idle kernel."""
    chromium = shutil.which("chromium")
    assert chromium, "install Chromium, so that `chromium` is on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        yield page
        browser.close()


def command(page, name):
    """Do what a menu item does, and wait for it to finish."""
    page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)


def test_run_all_then_a_slider_redraws_its_picture(page):
    command(page, "notebook:run-all-cells")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    cell = page.locator(".jp-CodeCell", has=page.get_by_role("slider")).first
    picture = cell.locator(".jp-RenderedImage img").first
    before = picture.get_attribute("src")
    cell.get_by_role("slider").first.press("ArrowRight")
    wait_for(lambda: picture.get_attribute("src") != before, "the picture to change")
    expect(picture).to_be_visible()


def test_solutions_open_folded_and_unfold_on_a_click(page, source):
    count = sum("hide-cell" in cell.metadata.get("tags", []) for cell in read(source).cells)
    folded = page.locator(".jp-InputPlaceholder", has_text="# Solution")
    assert count > 0
    expect(folded).to_have_count(count)
    expect(page.locator(".cm-content:visible", has_text="# Solution")).to_have_count(0)
    folded.first.locator(".jp-Placeholder-content").click()
    expect(page.locator(".cm-content:visible", has_text="# Solution")).to_have_count(1)


def test_saving_writes_the_edit_to_the_source_and_nothing_else(page, source):
    before = source.read_text(encoding="utf-8")
    command(page, "notebook:run-all-cells")
    page.locator(".jp-CodeCell .cm-content:visible").last.click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.type("  # edited")
    command(page, "docmanager:save")
    wait_for(lambda: "  # edited" in source.read_text(encoding="utf-8"), "the .py to be saved")
    after = source.read_text(encoding="utf-8").replace("  # edited", "")
    assert after == before
