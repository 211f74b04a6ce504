"""Prints what the catalogue needs from the wheels in a folder, as JSON. It runs none of their code."""

import ast
import datetime
import json
import pathlib
import sys
import zipfile


def unpack(name, data_file):
    [path] = pathlib.Path(sys.argv[1]).glob(f"{name}-*.whl")
    with zipfile.ZipFile(path) as wheel:
        version = path.name.split("-")[1]
        licence = wheel.read(f"{name}-{version}.dist-info/licenses/LICENSE").decode()
        return {"name": name.replace("_", "-"), "version": version, "licence": licence}, wheel.read(data_file)


def plain(node):
    """A constructor's keywords become an object, and `Decimal('1.5')` a number."""
    if isinstance(node, ast.List):
        return [plain(item) for item in node.elts]
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "Decimal":
        return float(node.args[0].value)
    if isinstance(node, ast.Call):
        return {keyword.arg: plain(keyword.value) for keyword in node.keywords}
    return node.value if isinstance(node, ast.Constant) else None


litellm, models = unpack("litellm", "litellm/model_prices_and_context_window_backup.json")
genai_prices, module = unpack("genai_prices", "genai_prices/data.py")
[openrouter] = [provider for provider in plain(ast.parse(module).body[-1].value) if provider["id"] == "openrouter"]
json.dump({
    "date": datetime.datetime.now(datetime.timezone.utc).date().isoformat(),
    "packages": [litellm, genai_prices],
    "litellm": json.loads(models),
    "openrouter": openrouter["models"],
}, sys.stdout)
