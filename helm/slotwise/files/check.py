"""`helm test`: every service is ready, and the gateway takes the admin token. It writes nothing."""

import os
import sys

import httpx

gateway, *workers = sys.argv[1:]
token = {"Authorization": f"Bearer {os.environ['SLOTWISE_ADMIN_TOKEN'].strip()}"}
checks = [(f"{url}/readyz", {}) for url in (gateway, *workers)] + [(f"{gateway}/v1/me", token)]
failures = 0
for url, headers in checks:
    try:
        response = httpx.get(url, headers=headers, timeout=30, trust_env=False)
        fault = "" if response.is_success else f"{response.status_code} {response.text}"
    except httpx.TransportError as error:
        fault = repr(error)
    print(url, fault or "ok")
    failures += bool(fault)
sys.exit(failures)
