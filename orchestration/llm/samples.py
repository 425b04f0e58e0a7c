"""Makes up a value that fits a JSON Schema, for rehearsals."""

import math
from dataclasses import dataclass
from typing import Any

_ITEMS = 3
# Lists shrink to their shortest from here down, which is what ends a schema that refers to itself.
_SHALLOW, _DEEPEST = 5, 30
_LONGEST = 1000
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "email": "rehearsal@example.com",
    "uri": "https://example.com/rehearsal",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def sample(schema: dict[str, Any], words: str, *, optional: bool = True, highest: bool = False) -> Any:
    """`words` fill each text, `optional` fills what is not required, and `highest` tops each number."""
    return _Sampler(schema, words, optional, highest).value(schema, "text", 0, 0)


@dataclass(frozen=True)
class _Sampler:
    root: dict[str, Any]
    words: str
    optional: bool
    highest: bool

    def value(self, schema: Any, name: str, place: int, depth: int) -> Any:
        """`place` counts from 1 inside a list, so that its items differ."""
        if depth > _DEEPEST:
            return None
        schema = schema if isinstance(schema, dict) else {}
        if (simpler := self._resolved(schema, depth)) is not None:
            return self.value(simpler, name, place, depth + 1)
        if "const" in schema:
            return schema["const"]
        if options := schema.get("enum"):
            return options[max(place - 1, 0) % len(options)]
        kind = schema.get("type") or (
            "object" if "properties" in schema else "array" if "items" in schema else ""
        )
        if isinstance(kind, list):
            kind = next((one for one in kind if one != "null"), "null")
        match kind:
            case "object":
                properties, required = schema.get("properties", {}), schema.get("required", [])
                names = [*properties, *required] if self.optional and depth < _SHALLOW else required
                return {key: self.value(properties.get(key), key, place, depth + 1) for key in names}
            case "array":
                return self._list(schema, name, depth + 1)
            case "integer" | "number":
                return self._number(schema, place, whole=kind == "integer")
            case "boolean":
                return place != 2
            case "null":
                return None
        return self._text(schema, name, place)

    def _resolved(self, schema: dict[str, Any], depth: int) -> dict[str, Any] | None:
        """The schema with one reference or combination worked out, or None if it has neither."""
        rest = dict(schema)
        if isinstance(reference := rest.pop("$ref", None), str):
            target: Any = self.root
            for part in reference.split("/")[1:]:
                target = target.get(part, {}) if isinstance(target, dict) else {}
            return {**target, **rest} if isinstance(target, dict) else rest
        if options := rest.pop("anyOf", None) or rest.pop("oneOf", None):
            options = [option for option in options if isinstance(option, dict)] or [{}]
            # Null comes last, except deep down, where it is the way out of a recursive schema.
            return {
                **rest,
                **min(options, key=lambda option: (option.get("type") == "null") == (depth < _SHALLOW)),
            }
        if parts := rest.pop("allOf", None):
            for given in parts:
                whole = self._resolved(given, depth) or given
                properties = rest.get("properties", {}) | whole.get("properties", {})
                required = [*rest.get("required", []), *whole.get("required", [])]
                rest |= whole | ({"properties": properties, "required": required} if properties else {})
            return rest
        return None

    def _list(self, schema: dict[str, Any], name: str, depth: int) -> list[Any]:
        fixed, item = schema.get("prefixItems", []), schema.get("items")
        wanted = len(fixed) or (_ITEMS if depth < _SHALLOW else 0)
        count = min(max(wanted, schema.get("minItems", 0)), schema.get("maxItems", _LONGEST), _LONGEST)
        items = [self.value(fixed[n] if n < len(fixed) else item, name, n + 1, depth) for n in range(count)]
        if schema.get("uniqueItems"):
            return [value for n, value in enumerate(items) if value not in items[:n]]
        return items

    def _number(self, schema: dict[str, Any], place: int, *, whole: bool) -> float:
        low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
        high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
        step = schema.get("multipleOf") or (1 if whole else min(1, (high - low) / 2) or 1)
        wanted = high if self.highest and high < math.inf else min(max(place or 1, low), high)
        if whole or "multipleOf" in schema:
            wanted = math.ceil(wanted / step) * step
        if wanted <= schema.get("exclusiveMinimum", -math.inf):
            wanted += step
        if wanted > high or wanted == schema.get("exclusiveMaximum"):
            wanted -= step
        return int(wanted) if whole else float(wanted)

    def _text(self, schema: dict[str, Any], name: str, place: int) -> str:
        if examples := [example for example in schema.get("examples", []) if isinstance(example, str)]:
            return examples[0]
        if known := _FORMATS.get(schema.get("format", "")):
            return known
        text = self.words or f"(Rehearsal) {name.replace('_', ' ')}"
        text = f"{text} {place}" if place else text
        return text.ljust(min(schema.get("minLength", 0), _LONGEST), ".")[: schema.get("maxLength")]
