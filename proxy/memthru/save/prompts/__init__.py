"""What memthru asks of a model. Each prompt lies beside its answer's schema, and an operator can replace it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memthru.errors import BadSetting

_SHIPPED = Path(__file__).parent
_TAG = re.compile(r"<(?=\s*+/?\s*+(?:known|messages?|assistant|user|chat)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class TaskPrompt:
    instructions: str
    schema: dict[str, Any] | None

    def messages(self, material: str, more_instructions: str | None = None) -> list[dict[str, str]]:
        instructions = "\n\n".join(filter(None, (self.instructions, more_instructions)))
        return [{"role": "system", "content": instructions}, {"role": "user", "content": material}]


def load_prompt(task: str, folder: Path | None) -> TaskPrompt:
    """`TASK.txt` and `TASK.schema.json`, each from the operator's folder if it is there."""
    if folder is not None and not folder.is_dir():
        raise BadSetting(f"MEMTHRU_PROMPT_DIR: {folder} is not a folder")

    def find(name: str) -> Path:
        return folder / name if folder and (folder / name).is_file() else _SHIPPED / name

    schema = find(f"{task}.schema.json")
    return TaskPrompt(_read(find(f"{task}.txt")), _schema(schema) if schema.is_file() else None)


def tagged(tag: str, text: str, **attributes: str) -> str:
    """Users' text between delimiters that it can neither close nor imitate."""
    shown = "".join(f' {name}="{_attribute(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{shown}>\n{_TAG.sub('‹', text)}\n</{tag}>"


def _attribute(value: str) -> str:
    return re.sub(r'[<>"\s]+', " ", value[:60]).strip()


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except OSError as error:
        raise BadSetting(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadSetting(f"{path} is not UTF-8; save the file as UTF-8") from None
    if not text.strip():
        raise BadSetting(f"{path} is empty; remove it to use memthru's own")
    return text.replace("\r\n", "\n").strip()


def _schema(path: Path) -> dict[str, Any]:
    try:
        schema = json.loads(_read(path))
    except ValueError as error:
        raise BadSetting(f"{path} is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise BadSetting(f"{path} must hold a JSON Schema object")
    return schema
