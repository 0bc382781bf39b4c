"""The tuning job: pools the lists' edits, and tunes to them if there are enough."""

import json
import os
import subprocess
import sys

import httpx

gateway, least, *lists = sys.argv[1:]
token = {"Authorization": f"Bearer {os.environ['VIEWER_TOKEN'].strip()}"}
edits = []
for name in lists:
    url = f"{gateway}/v1/lists/{name}/edits"
    response = httpx.get(url, headers=token, timeout=60, trust_env=False)
    if not response.is_success:
        sys.exit(f"The edits of {name} cannot be read: {response.status_code} {response.text}")
    edits += response.json()["edits"]

if len(edits) < int(least):
    print(f"There are {len(edits)} edits, and tuning waits for {least}.")
    sys.exit(0)
pooled = json.dumps({"edits": edits}).encode()
sys.exit(subprocess.run(["slotwise", "tune", "--edits", "-"], input=pooled).returncode)
