.PHONY: image image-train compose compose-down dashboards footprint test-deploy test-image bench-bodies
DOCKER ?= docker
IMAGE ?= slotwise
IMAGE_TAG ?= $(shell sed -n 's/^appVersion: //p' helm/slotwise/Chart.yaml)
COMPOSE = $(DOCKER) compose -f deploy/compose.yaml --env-file .stack/compose.env

image: ## Build the container image (IMAGE=REPOSITORY names it)
	$(DOCKER) build -f deploy/Dockerfile -t $(IMAGE):$(IMAGE_TAG) .

image-train: ## Build the image with PyTorch, for the chart's tuning job
	$(DOCKER) build -f deploy/Dockerfile --build-arg LOCK=all -t $(IMAGE):$(IMAGE_TAG)-train .

compose: .stack/compose.env ## Run everything in containers, with Prometheus and Grafana
	$(COMPOSE) build gateway
	$(COMPOSE) up --detach --wait
	@echo "Slotwise is at http://127.0.0.1:8000 (its token is in $<), Grafana at http://127.0.0.1:3000"

compose-down: .stack/compose.env ## Stop those containers, and keep their data
	$(COMPOSE) down

.stack/compose.env:
	@umask 077 && mkdir -p $(@D) && $(PYTHON) -c 'import secrets; \
		[print(f"SLOTWISE_{name}={secrets.token_hex(32)}") for name in ("ADMIN_TOKEN", "SECRET_KEY")]' \
		> $@.new && mv $@.new $@

dashboards: $(DEV) ## Generate the Grafana dashboards again
	$(BIN)/python -m deploy.grafana

footprint: $(BASE) ## Measure the memory, disk and idle CPU that a list and a case need
	@$(BIN)/python -m deploy.footprint

test-deploy: $(DEV) ## Install the chart on a real API server, run what it rendered, and scrape that
	$(BIN)/python -m tests.deploy.programs
	$(PYTEST) -n 2 --dist loadfile tests/deploy

test-image: $(DEV) ## As root: build the image with buildah, and run each service from it
	$(BIN)/python -m tests.deploy.built_image

bench-bodies: $(DEV) compile ## Post the worst body within each limit to a server with 1 GB
	$(BIN)/python -m benchmarks.bodies $(OPTIONS)
