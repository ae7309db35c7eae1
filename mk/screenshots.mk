.PHONY: screenshots
screenshots: ## Remake screenshots/*.svg from the real program; SHOTS="demo crash" picks some
	@scripts/packages install build test
	@$(MAKE) -j$(JOBS) test-programs
	@PIPETOP_BUILD=$(BUILD) PYTHONPATH=tests tests/isolate $(PYTHON) -B screenshots/take.py $(SHOTS)
