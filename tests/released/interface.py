"""Lists the public interface of the `curbside` that is imported.

At a release, `python tests/released/interface.py > tests/released/COMMIT.json` records it for `test_interface.py`.
"""

import dataclasses
import inspect
import json
import pkgutil
import re
from importlib import import_module

from pydantic import BaseModel
from typer.main import get_command

import curbside
from curbside.cli import app
from curbside.web.app import create_app


def modules():
    found = pkgutil.walk_packages(curbside.__path__, "curbside.")
    return ["curbside", *sorted(module.name for module in found if not module.name.endswith("__main__"))]


def parameters(function):
    """Such as "case *, config= **more": a star before the keywords, and an equals sign where there is a default."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(parameter.name + ("" if parameter.default is parameter.empty else "="))
    return " ".join(words)


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("curbside")


def fields(kind):
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    return [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []


def names():
    """Each exported name, and each member of an exported class, with its parameters if it can be called."""
    found = {}
    for module in map(import_module, modules()):
        for name in getattr(module, "__all__", []) if hasattr(module, "__path__") else []:
            value, key = getattr(module, name), f"{module.__name__}:{name}"
            takes_parameters = callable(value) and is_ours(value) and not is_an_error(value)
            found[key] = parameters(value) if takes_parameters else None
            if inspect.isclass(value) and is_ours(value):
                found |= {f"{key}.{member}": signature for member, signature in members(value).items()}
    return found


def is_an_error(value):
    return inspect.isclass(value) and issubclass(value, Exception)


def members(kind):
    found = dict.fromkeys(fields(kind))
    for base in filter(is_ours, kind.__mro__):
        for name in vars(base):
            if not name.startswith(("_", "model_")) and hasattr(kind, name):
                member = getattr(kind, name)
                found[name] = parameters(member) if inspect.isroutine(member) and callable(member) else None
    return found


def commands(command=None, path="curbside"):
    """Each command's arguments and flags. A flag that takes a value ends with an equals sign."""
    command = command or get_command(app)
    words = []
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            words.append(f"ARGUMENT{sum(word.startswith('ARGUMENT') for word in words)}")
        else:
            words += [flag + ("" if parameter.is_flag else "=") for flag in parameter.opts + parameter.secondary_opts]
    found = {path: " ".join(words)}
    for name, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{path} {name}")
    return found


def routes():
    """Each route, with the parameters of its query."""
    application = create_app()
    found = {}
    for path, methods in application.openapi()["paths"].items():
        for method, operation in methods.items():
            query = [parameter["name"] for parameter in operation.get("parameters", []) if parameter["in"] == "query"]
            found[address(method.upper(), path)] = " ".join(query)
    for route in pages(application.routes):
        for method in route.methods:
            found.setdefault(address(method, route.path), "")
    return found


def address(method, path):
    return f"{method} {re.sub(r'{.*?}', '{}', path)}"


def pages(routes):
    for route in routes:
        if inner := getattr(route, "original_router", None):
            yield from (page for page in pages(inner.routes) if not page.include_in_schema or not inner.prefix)
        elif getattr(route, "methods", None):
            yield route


def result_keys():
    schema = curbside.Result.model_json_schema(mode="serialization")
    return sorted(keys_under(schema, schema["$defs"]))


def keys_under(schema, definitions, path=""):
    if "$ref" in schema:
        yield from keys_under(definitions[schema["$ref"].rpartition("/")[2]], definitions, path)
    for part in [*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        yield from keys_under(part, definitions, path)
    for name, part in schema.get("properties", {}).items():
        yield path + name
        yield from keys_under(part, definitions, f"{path}{name}.")


def interface():
    settings = curbside.Config().model_dump(mode="json", exclude={"home"})
    return {
        "modules": modules(),
        "names": names(),
        "commands": commands(),
        "routes": routes(),
        "settings": settings,
        "result": result_keys(),
    }


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1))
