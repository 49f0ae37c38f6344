"""Prints src/paidup/types.py, from docs/openapi.yaml."""

import json
import keyword
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

HEADER = '''"""The API's requests and replies. generate.py writes this file from openapi.yaml, which describes each field.

Times are RFC 3339 strings. Literals gain members over time: pass over those that you do not know.
In a request, a field whose name is a Python keyword takes a trailing underscore.
"""

from typing import Literal, NotRequired, TypedDict'''
SCALARS = {"string": "str", "integer": "int", "boolean": "bool"}


def pascal(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in name.split("_"))


class Module:
    """Collects definitions, each after those that it uses."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self.schemas = schemas
        self.definitions: dict[str, str] = {}

    def annotation(self, name: str, schema: Schema) -> str:
        """Returns a schema's type. If it is an object with fields, it is defined under the name."""
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            return self.annotation(name, self.schemas[name])
        if "oneOf" in schema:
            text = " | ".join(self.annotation(name + pascal(one.get("required", ["form"])[0]), one) for one in schema["oneOf"])
        elif "enum" in schema:
            text = f"Literal{json.dumps(schema['enum'])}"
        elif "properties" in schema:
            text = self.define(name, schema)
        elif schema["type"] == "array":
            text = f"list[{self.annotation(name + 'Item', schema['items'])}]"
        elif schema["type"] == "object":
            text = f"dict[str, {self.annotation(name, schema['additionalProperties'])}]"
        else:
            text = SCALARS[schema["type"]]
        return f"{text} | None" if schema.get("nullable") else text

    def define(self, name: str, schema: Schema) -> str:
        fields = {}
        for field, value in schema["properties"].items():
            text = self.annotation(name + pascal(field), value)
            spelling = field + "_" if keyword.iskeyword(field) and name.endswith("Request") else field
            fields[spelling] = text if field in schema.get("required", ()) else f"NotRequired[{text}]"
        if any(map(keyword.iskeyword, fields)):
            lines = [f'{name} = TypedDict("{name}", {{', *(f'    "{field}": {text},' for field, text in fields.items()), "})"]
        else:
            lines = [f"class {name}(TypedDict):", *(f"    {field}: {text}" for field, text in fields.items())]
        self.definitions[name] = "\n".join(lines)
        return name

    def add_component(self, name: str, schema: Schema) -> None:
        text = self.annotation(name, schema)
        if "oneOf" in schema or "enum" in schema:
            self.definitions[name] = f"{name} = {text}"

    def add_operation(self, operation: Schema) -> None:
        success = next(reply for status, reply in operation["responses"].items() if status.startswith("2"))
        for suffix, body in (("Request", operation.get("requestBody")), ("Result", success)):
            if body:
                self.annotation(pascal(operation["operationId"]) + suffix, body["content"]["application/json"]["schema"])


def main() -> None:
    document = yaml.safe_load((Path(__file__).resolve().parents[2] / "docs/openapi.yaml").read_text())
    module = Module(document["components"]["schemas"])
    for name, schema in module.schemas.items():
        module.add_component(name, schema)
    for path, methods in document["paths"].items():
        for operation in methods.values() if path.startswith("/v1/") else ():
            module.add_operation(operation)
    print(HEADER, *module.definitions.values(), sep="\n\n\n")


if __name__ == "__main__":
    main()
