"""The main job in a real browser, on the embedded model: python -m benchmarks.main_job (banking | demo).

`banking` sets up a skill with no examples on messages from BANKING77, leaving every field of the
set-up page as it comes. `demo` runs the example repository. The baseline is the unchanged skill.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.banking import SKILL, banking_cases
from benchmarks.scratch import scratch_folder
from tests.repositories import commit_all


def set_up_banking(page: Page, root: Path) -> None:
    cases = root.with_name("banking-cases.jsonl")
    cases.write_text("".join(json.dumps(case) + "\n" for case in banking_cases()))
    (root / "skills" / "triage").mkdir(parents=True)
    (root / "skills" / "triage" / "SKILL.md").write_text(SKILL)
    commit_all(root)
    page.get_by_role("main").get_by_role("link", name="Add a repository").click()
    page.get_by_label("Path or git URL").fill(str(root))
    page.get_by_role("button", name="Add").click()
    page.get_by_role("link", name="Set up experiments").click()
    page.get_by_label("Or upload them").set_input_files(cases)
    page.get_by_role("button", name="Write overgraft.yaml").click()


def run_and_approve(page: Page, root: Path) -> None:
    started = time.monotonic()
    page.get_by_role("button", name="Start", exact=True).click()
    page.get_by_role("heading", name="Latest keep").wait_for()
    print(f"first keep after {time.monotonic() - started:.0f} s", flush=True)
    page.get_by_role("link", name="Review the change").wait_for()
    print(f"verdict after {time.monotonic() - started:.0f} s")
    print(page.get_by_role("region", name="Log").inner_text())
    print(page.get_by_role("status").last.inner_text())
    page.get_by_role("link", name="Review the change").click()
    page.get_by_role("button", name=re.compile("Approve")).click()
    page.get_by_text("Approved and merged").wait_for()
    subprocess.run(["git", "--no-pager", "-C", root, "log", "--oneline"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["banking", "demo"])
    is_demo = parser.parse_args().job == "demo"
    command = [sys.executable, "-m", "overgraft", "serve", "--port", "0", *["--demo"] * is_demo]
    with (
        scratch_folder() as folder,
        sync_playwright() as playwright,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(30 * 60_000)
            page.goto(next(line.strip() for line in server.stdout or [] if "http" in line))
            root = folder / "data" / "demo" / "helpdesk" if is_demo else folder / "bank"
            if not is_demo:
                set_up_banking(page, root)
            run_and_approve(page, root)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
