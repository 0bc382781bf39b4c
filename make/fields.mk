.PHONY: field-tables

field-tables: $(BASE) ## Rewrite the manual's tables of fields, columns and settings
	$(BIN)/python -m tools.field_tables
