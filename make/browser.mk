.PHONY: chromium test-browser bench-console

test-browser: chromium ## Drive the console and the patient's page in Chromium
	$(PYTEST) tests/browser

bench-console: chromium ## Time the console's pages with 10,000 cases
	$(BIN)/python -m tests.browser.benchmark

# SLOTWISE_CHROMIUM or PATH first; then Debian's package, as root; then Playwright's download.
chromium: $(DEV)
	@$(BIN)/python -m tests.support.browser || { \
		[ -z "$$SLOTWISE_CHROMIUM" ] && { \
			{ [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq && \
				DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
					chromium fonts-liberation; } || \
			$(BIN)/playwright install --no-shell chromium; }; } || \
		{ echo "Chromium was not found. Install it, or name it in SLOTWISE_CHROMIUM." >&2; exit 1; }
