"""Runs the examples in the manual. CONTRIBUTING.md says how to write one."""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\w*)(?: title=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    return [found for found in FENCE.findall(page.read_text()) if found[1] or found[0] in ("console", "python")]


def matches(shown, output):
    def squeezed(text):
        return " ".join(text.split())

    return re.fullmatch(
        ".*".join(re.escape(squeezed(part)) for part in shown.split("...")).join([" ?"] * 2), squeezed(output)
    )


def check_console(text, folder):
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    for (command, shown), following in zip(steps, [*steps[1:], ("", "")], strict=True):
        if command == "echo $?":
            continue
        done = subprocess.run(
            ["bash", "-c", command], cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert done.returncode == (int(following[1]) if following[0] == "echo $?" else 0), f"$ {command}\n{done.stdout}"
        assert not shown.strip() or matches(shown, done.stdout), f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_do_what_the_page_shows(page, tmp_path, sdk, monkeypatch):
    # A kernel from an earlier run would name its source in that run's folder.
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / ".triton"))
    blocks = examples(page)
    if any("captures/" in text for _, _, text in blocks):
        if "WAVETANK_TEST_CAPTURES" not in os.environ:
            pytest.skip("needs the captures")
        (tmp_path / "captures").symlink_to(os.environ["WAVETANK_TEST_CAPTURES"])
    script = ""
    for language, title, text in blocks:
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(text)
        elif language == "console":
            check_console(text, tmp_path)
        else:
            script += text
    if script:
        (tmp_path / "example.py").write_text(script)
        subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


def test_the_runner_notices_a_wrong_example(tmp_path):
    check_console("$ echo one two three; false\none\n...three\n$ echo $?\n1\n", tmp_path)
    for wrong in ("$ echo one two\none\n", "$ false\n", "$ true\n$ echo $?\n1\n"):
        with pytest.raises(AssertionError):
            check_console(wrong, tmp_path)


@functools.cache
def help_of(command):
    return subprocess.run(["wavetank", "help", *command.split()], text=True, capture_output=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_flags_and_links_in_a_page_exist(page):
    text = page.read_text()
    for command, rest in re.findall(
        r"(?:^ {4,}|^\$ |`)wavetank ((?:trace |gemm )?[a-z]+)\b(?!:)([^`#\n]*)", text, re.M
    ):
        assert help_of(command), command
        # What follows a program is its own.
        own = "" if command == "cc" else re.split(r" (?:--|\||\./\S+|python3?|pytest|ctest|\S+\.hip) ", rest)[0]
        for flag in re.findall(r"(?<![\w-])--[\w-]+", own):
            assert re.search(rf"{flag}\b", help_of(command)), f"wavetank {command} {flag}"
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)", re.sub("`[^`]*`", "", FENCE.sub("", text))):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor
