.PHONY: catalogues

catalogues: $(BASE) ## Add new patients' texts to the translations, and drop old ones
	$(BIN)/python -m tools.catalogues
