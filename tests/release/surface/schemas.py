"""A JSON schema as items of a surface. The names of its models are left out."""

LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def items_of(path, schema, *, root=None, is_input=True):
    """`is_input` holds users' values to it: it may neither require more nor take less."""
    found = {}

    def visit(path, schema, definitions, within):
        item = found.setdefault(path, {})
        if not isinstance(schema, dict):
            return
        definitions = definitions | schema.get("$defs", {}) | schema.get("definitions", {})
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if name not in within:
                visit(path, definitions[name], definitions, {*within, name})
            return
        for option in (o for key in ("anyOf", "oneOf", "allOf") for o in schema.get(key, ())):
            # The events of a batch are told apart by their `type`.
            kind = option.get("properties", {}).get("type", {}).get("const")
            visit(f"{path} > {kind}" if kind else path, option, definitions, within)
        _describe(item, schema, is_input)
        children = {
            **schema.get("properties", {}),
            **{f"[{n}]": each for n, each in enumerate(schema.get("prefixItems", ()))},
            "[]": schema.get("items"),
            "*": schema.get("additionalProperties"),
        }
        for name, child in children.items():
            if isinstance(child, dict):
                visit(f"{path} > {name}", child, definitions, within)
                if is_input and name in schema.get("required", ()):
                    found[f"{path} > {name}"]["required"] = True

    visit(path, schema, (root or {}).get("components", {}).get("schemas", {}), set())
    return found


def _describe(item, schema, is_input):
    types = schema.get("type", [])
    values = schema.get("enum", [schema["const"]] if "const" in schema else [])
    for key, more in (("types", [types] if isinstance(types, str) else types), ("values", values)):
        if more:
            item[key] = sorted({*item.get(key, ()), *map(str, more)})
    if is_input:
        item |= {key: schema[key] for key in (*LOWER_LIMITS, *UPPER_LIMITS) if key in schema}
