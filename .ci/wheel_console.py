"""Opens the console of the wheel that `.ci/wheel` has installed in a folder."""

import os
import subprocess
import sys
from pathlib import Path

from rl_bringup.benchmarks._browser import DRAW_SELDOM, chromium, find_chromium

if not find_chromium():
    print("Chromium is not installed, so the wheel's console was not opened.")
    sys.exit()

work = Path(sys.argv[1])
kept = ("HOME", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_DOMAIN_ID")
environment = {"PATH": os.defpath} | {name: os.environ[name] for name in kept if name in os.environ}
command = [work / "env/bin/rl", "launch", "replay", "bag:=launch", "gui:=true", "rate:=0.01"]
with subprocess.Popen(
    command, cwd=work, env=environment, stdout=subprocess.PIPE, text=True
) as graph:
    try:
        assert graph.stdout
        address = next(line.split()[1] for line in graph.stdout if line.startswith("Console: "))
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 800, "height": 500})
            page.set_default_timeout(300_000)
            page.add_init_script(DRAW_SELDOM)
            with page.expect_console_message(lambda said: said.text.startswith("Connected!")):
                page.goto(address)  # viser says that, once the 3D view has its socket
            page.locator("#panels canvas[width]").first.wait_for(state="attached")
            page.locator("#faults:empty").wait_for(state="attached")
    finally:
        graph.terminate()
